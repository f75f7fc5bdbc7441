#include "collector/runtimes/hotspot/scopes.h"

#include <algorithm>

#include "collector/runtimes/hotspot/packed_stream.h"

namespace ptop::hotspot {
namespace {

constexpr size_t kLargestNoteTable = 2 << 20;
constexpr int kDeepestInlining = 128;
// Polls have it, and the calls by which code gives up and leaves for the interpreter.
constexpr uint64_t kReexecuteFlag = 1;
constexpr uint32_t kScopeOffsetMask = (1 << 29) - 1;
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
  const Method* const method = methods_.OfCode(blob.method, blob.first_seen_at);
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
    PcDesc& desc = notes.pc_descs.emplace_back();
    desc.pc_offset = static_cast<uint32_t>(pc_offset);
    desc.scope_offset = fields.scope_decode_offset.In(rest) & kScopeOffsetMask;
    desc.purpose =
        (fields.flags.In(rest) & kReexecuteFlag) != 0 ? Purpose::kCallOrPoll : Purpose::kCallOrOther;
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

Scope Scopes::AtCall(const Blob& blob, uint64_t return_address) {
  Notes& notes = NotesOf(blob);
  const auto [previous, next] = Beside(blob, notes, return_address - 1);
  const bool is_exact = next != nullptr && blob.code_begin + next->pc_offset == return_address;
  return is_exact ? At(blob, notes, *next) : Between(blob, notes, previous, next);
}

Scope Scopes::AtInstruction(const Blob& blob, uint64_t pc) {
  Notes& notes = NotesOf(blob);
  const auto [previous, next] = Beside(blob, notes, pc);
  if (previous != nullptr && pc - blob.code_begin - previous->pc_offset < kLoopEndBytes &&
      Is(blob, previous, Purpose::kPoll)) {
    return At(blob, notes, *previous);
  }
  // What comes before a call may belong to any method that was inlined earlier, unless notes are dense.
  if (next != nullptr && (!Is(blob, next, Purpose::kCall) || Is(blob, previous, Purpose::kOther)))
    return At(blob, notes, *next);
  return Between(blob, notes, previous, next);
}

std::pair<Scopes::PcDesc*, Scopes::PcDesc*> Scopes::Beside(const Blob& blob, Notes& notes, uint64_t address) {
  const auto next =
      std::partition_point(notes.pc_descs.begin(), notes.pc_descs.end(),
                           [&](const PcDesc& desc) { return desc.pc_offset <= address - blob.code_begin; });
  return {next == notes.pc_descs.begin() ? nullptr : &next[-1],
          next == notes.pc_descs.end() ? nullptr : &*next};
}

Scope Scopes::At(const Blob& blob, Notes& notes, const PcDesc& desc) {
  if (desc.scope_offset == 0) return {notes.method};
  const Scope* const scope = Decode(blob, notes, desc.scope_offset);
  return scope != nullptr ? *scope : Scope();
}

Scope Scopes::Between(const Blob& blob, Notes& notes, const PcDesc* previous, const PcDesc* next) {
  const Scope* const after = next != nullptr ? Decode(blob, notes, next->scope_offset) : nullptr;
  const Scope* const before = previous != nullptr ? Decode(blob, notes, previous->scope_offset) : nullptr;
  if (const Scope* const shared = SharedScope(after, before)) return *shared;
  // At either end of the method, only its own line is known.
  const Scope* outermost = after != nullptr ? after : before;
  while (outermost != nullptr && outermost->outer != nullptr) outermost = outermost->outer;
  return outermost != nullptr ? *outermost : Scope{notes.method};
}

bool Scopes::Is(const Blob& blob, PcDesc* desc, Purpose purpose) {
  if (desc == nullptr) return false;
  if (desc->purpose == Purpose::kCallOrPoll || desc->purpose == Purpose::kCallOrOther) {
    const Purpose otherwise = desc->purpose == Purpose::kCallOrPoll ? Purpose::kPoll : Purpose::kOther;
    desc->purpose =
        conventions_.FollowsCall(memory_, blob.code_begin + desc->pc_offset) ? Purpose::kCall : otherwise;
  }
  return desc->purpose == purpose;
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
      methods_.OfCode(ValueAt(notes.metadata, (number - 1) * sizeof(uint64_t)), blob.first_seen_at);
  const bool fits =
      outer_offset == 0 ? method == notes.method : outer != nullptr && DepthOf(outer) < kDeepestInlining;
  if (method == nullptr || !fits) return nullptr;
  bytes_ += 2 * sizeof(Scope);
  return notes.scopes[offset] = &scopes_.emplace_back(Scope{method, method->LineAt(bytecode_index), outer});
}

}  // namespace ptop::hotspot
