#include "collector/runtimes/hotspot/scopes.h"

#include <algorithm>

#include "collector/runtimes/hotspot/packed_stream.h"

namespace ptop::hotspot {
namespace {

constexpr size_t kLargestNoteTable = 2 << 20;
constexpr int kDeepestInlining = 128;
// The interpreter is to take over here and run the bytecode again.
constexpr uint64_t kReexecuteFlag = 1;
constexpr uint32_t kScopeOffsetMask = (1 << 30) - 1;
// A poll, and the comparison and the jump back that follow it.
constexpr uint64_t kLoopEndBytes = 16;

size_t DepthOf(const Scope* scope) {
  size_t depth = 0;
  for (; scope != nullptr; scope = scope->outer) ++depth;
  return depth;
}

// The innermost part of `first` that is in the same inlined call as `second`.
const Scope* SharedScope(const Scope* first, const Scope* second) {
  for (size_t depth = DepthOf(first), other = DepthOf(second); depth != other;) {
    if (depth > other) {
      first = first->outer;
      --depth;
    } else {
      second = second->outer;
      --other;
    }
  }
  const Scope* shared = first;
  for (; first != nullptr; first = first->outer, second = second->outer) {
    if (first->method != second->method) {
      shared = first->outer;
    } else if (first->line != second->line) {
      shared = first;
    }
  }
  return shared;
}

}  // namespace

Scopes::Notes& Scopes::NotesOf(const Blob& blob) {
  const auto [found, is_new] = notes_.try_emplace(&blob);
  Notes& notes = found->second;
  if (is_new) bytes_ += 2 * sizeof(Notes);
  // A read that was refused is tried again.
  if (notes.method != nullptr || bytes_ > kMostCacheBytes) return notes;
  const Method* const method = methods_.At(blob.method, blob.first_seen_at);
  if (method == nullptr) return notes;
  const std::optional<std::string> table =
      memory_.Text(blob.pc_descs.start, blob.pc_descs.size, kLargestNoteTable);
  std::optional<std::string> metadata =
      memory_.Text(blob.metadata.start, blob.metadata.size, kLargestNoteTable);
  if (!table || !metadata) return notes;

  const auto& fields = layout_.pc_desc;
  notes.pc_descs.reserve(table->size() / fields.size);
  for (std::string_view rest = *table; rest.size() >= fields.size; rest.remove_prefix(fields.size)) {
    const uint64_t pc_offset = fields.pc_offset.In(rest);
    // The first and the last are only markers.
    if (pc_offset >= blob.range.size ||
        (!notes.pc_descs.empty() && pc_offset < notes.pc_descs.back().pc_offset))
      continue;
    notes.pc_descs.push_back(
        {static_cast<uint32_t>(pc_offset),
         static_cast<uint32_t>(fields.scope_decode_offset.In(rest)) & kScopeOffsetMask,
         (fields.flags.In(rest) & kReexecuteFlag) != 0 ? Purpose::kPollOrTrap : Purpose::kOther});
  }
  notes.metadata = *std::move(metadata);
  notes.method = method;
  bytes_ += notes.pc_descs.capacity() * sizeof(PcDesc) + notes.metadata.size();
  return notes;
}

bool Scopes::Has(const Blob& blob, uint64_t return_address) {
  return std::ranges::binary_search(NotesOf(blob).pc_descs, return_address - blob.code_begin, {},
                                    [](const PcDesc& desc) { return uint64_t{desc.pc_offset}; });
}

Scope Scopes::Entry(const Blob& blob) {
  const Method* const method = NotesOf(blob).method;
  return {method, method != nullptr ? method->function.first_line() : 0};
}

Scope Scopes::Around(const Blob& blob, uint64_t address) {
  Notes& notes = NotesOf(blob);
  const uint64_t offset = address - blob.code_begin;
  const auto next = std::partition_point(notes.pc_descs.begin(), notes.pc_descs.end(),
                                         [offset](const PcDesc& desc) { return desc.pc_offset <= offset; });
  PcDesc* const previous = next == notes.pc_descs.begin() ? nullptr : &next[-1];
  const bool is_exact = next != notes.pc_descs.end() && next->pc_offset == offset + 1;
  if (!is_exact && previous != nullptr && offset - previous->pc_offset < kLoopEndBytes &&
      PurposeOf(blob, *previous) == Purpose::kPoll) {
    if (const Scope* const loop = Decode(blob, notes, previous->scope_offset)) return *loop;
  }
  if (next == notes.pc_descs.end() || next->scope_offset == 0) return {notes.method};
  const Scope* scope = Decode(blob, notes, next->scope_offset);
  if (scope == nullptr) return {};
  // Traps are cold code that was moved to the end, so one says little about the code in front of it.
  if (!is_exact && PurposeOf(blob, *next) == Purpose::kTrap) {
    scope = SharedScope(previous != nullptr ? Decode(blob, notes, previous->scope_offset) : nullptr, scope);
  }
  return scope != nullptr ? *scope : Scope{notes.method};
}

Scopes::Purpose Scopes::PurposeOf(const Blob& blob, PcDesc& desc) {
  if (desc.purpose == Purpose::kPollOrTrap) {
    desc.purpose =
        conventions_.FollowsCall(memory_, blob.code_begin + desc.pc_offset) ? Purpose::kTrap : Purpose::kPoll;
  }
  return desc.purpose;
}

// A record has the offset of the outer scope's, the method's number and the bytecode's index plus one.
const Scope* Scopes::Decode(const Blob& blob, Notes& notes, uint32_t offset, int depth) {
  if (const auto known = notes.scopes.find(offset); known != notes.scopes.end()) return known->second;
  if (offset == 0 || offset >= blob.scopes.size || depth == kDeepestInlining || bytes_ > kMostCacheBytes)
    return nullptr;
  const uint64_t size = std::min<uint64_t>(3 * PackedStream::kLongestInteger, blob.scopes.size - offset);
  const std::string record = memory_.Text(blob.scopes.start + offset, size, size).value_or("");
  PackedStream stream(record, layout_.version);
  const uint32_t outer_offset = stream.Unsigned();
  const uint64_t number = stream.Unsigned();
  const uint32_t bytecode_index = stream.Unsigned() - 1;
  if (!stream.ok() || outer_offset >= offset || number == 0) return nullptr;

  const Scope* const outer = Decode(blob, notes, outer_offset, depth + 1);
  const Method* const method =
      methods_.At(ValueAt(notes.metadata, (number - 1) * sizeof(uint64_t)), blob.first_seen_at);
  const bool fits =
      outer_offset == 0 ? method == notes.method : outer != nullptr && DepthOf(outer) < kDeepestInlining;
  if (method == nullptr || !fits) return nullptr;
  bytes_ += 2 * sizeof(Scope);
  return notes.scopes[offset] = &scopes_.emplace_back(Scope{method, method->LineAt(bytecode_index), outer});
}

}  // namespace ptop::hotspot
