#include "collector/runtimes/v8/code_objects.h"

#include <algorithm>
#include <array>
#include <string>

#include "collector/runtimes/v8/optimized_code.h"

namespace ptop::v8 {
namespace {

constexpr uint64_t kScannedPage = 4096;
constexpr uint64_t kCodeAlignment = 32;
// Hardly any function is larger, and V8 does not optimize those that are.
constexpr uint64_t kLargestCode = 1 << 20;
constexpr uint64_t kBatchesBetweenScans = 100;
constexpr size_t kMostForeignPages = 1 << 14;

constexpr int kStreamCode = 8;
constexpr uint32_t kCodeKindMask = 15;
constexpr int kBuiltinKind = 2;

// Reading the code again is most of the cost. It is safe to do so less often, as other code of the same
// function rarely gets the same address soon.
uint64_t BatchesToTrust(const Code& code, const JsFunction* copied) {
  constexpr uint64_t kWhileTheFunctionAgrees = 20;
  if (copied == nullptr || code.function == nullptr) return 1;
  if (!code.function->IsSameAs(*copied)) return 0;
  return code.is_complete ? kWhileTheFunctionAgrees : 1;
}

size_t BytesOf(const Code& code) {
  return sizeof code + code.inlined_calls.size() * sizeof(Code::InlinedCall) +
         (code.lines ? code.lines->bytes() : 0);
}

}  // namespace

std::optional<std::string> ReadPositionTable(Heap& heap, const Code& code) {
  const int positions = heap.offsets().code_positions;
  const std::optional<Object> object = heap.Read(code.object, heap.types().code, positions + sizeof(Tagged));
  if (!object || object->At(heap.offsets().code_data) != code.data) return std::nullopt;
  return heap.ReadBytes(object->At(positions), kLargestPositionTable);
}

// Nothing but V8's own C++ tables lead from an address to its object, so this looks for the object's map.
uint64_t CodeObjects::HeaderBefore(uint64_t address) {
  const uint64_t first_page = address & ~(kScannedPage - 1);
  const auto foreign = foreign_pages_.find(first_page);
  const bool is_foreign = foreign != foreign_pages_.end() && batch_ < foreign->second;
  const int type =
      heap_.types().instruction_stream >= 0 ? heap_.types().instruction_stream : heap_.types().code;
  const uint64_t header_size = heap_.layout().code_header_size;
  for (uint64_t page = first_page; first_page - page < kLargestCode; page -= kScannedPage) {
    std::array<Tagged, kScannedPage / sizeof(Tagged)> words;
    if (!heap_.memory().Read(page, std::as_writable_bytes(std::span(words)))) {
      if (page == first_page) return 0;
      break;
    }
    for (size_t index = words.size(); index-- > 0;) {
      const uint64_t at = page + index * sizeof(Tagged);
      if ((at + header_size) % kCodeAlignment == 0 && at + header_size <= address && IsObject(words[index]) &&
          heap_.TypeOfMap(words[index]) == type)
        return at;
    }
    if (is_foreign) return 0;
  }
  if (foreign_pages_.size() >= kMostForeignPages) foreign_pages_.clear();
  foreign_pages_[first_page] = batch_ + kBatchesBetweenScans;
  return 0;
}

std::optional<Code> CodeObjects::ReadHeader(uint64_t header) {
  const Layout::Offsets& offsets = heap_.offsets();
  Code code;
  code.object = header + 1;
  if (heap_.types().instruction_stream >= 0) {
    const std::optional<Object> stream =
        heap_.Read(header + 1, heap_.types().instruction_stream, kStreamCode + sizeof(Tagged));
    code.object = stream ? stream->At(kStreamCode) : 0;
  }
  const std::optional<Object> object = heap_.Read(
      code.object, heap_.types().code, std::max(offsets.code_flags, offsets.code_size) + sizeof(uint32_t));
  if (!object) return std::nullopt;
  code.instructions = {header + heap_.layout().code_header_size, object->At<uint32_t>(offsets.code_size)};
  code.data = object->At(offsets.code_data);
  const auto kind = static_cast<int>(object->At<uint32_t>(offsets.code_flags) & kCodeKindMask);
  const int baseline = heap_.layout().baseline_kind;
  code.kind = kind > baseline        ? Code::Kind::kOptimized
              : kind == baseline     ? Code::Kind::kBaseline
              : kind == kBuiltinKind ? Code::Kind::kBuiltin
                                     : Code::Kind::kOther;
  code.is_maglev = kind == baseline + 1;
  code.check = LastCheck(batch_);
  return code;
}

Code* CodeObjects::Keep(Code code) {
  const uint64_t start = code.instructions.start, end = start + code.instructions.size;
  for (auto old = by_end_.upper_bound(start); old != by_end_.end() && old->second.instructions.start < end;
       old = by_end_.erase(old))
    bytes_ -= BytesOf(old->second);
  bytes_ += BytesOf(code);
  return &by_end_.insert_or_assign(end, std::move(code)).first->second;
}

Code* CodeObjects::At(uint64_t address, const JsFunction* copied) {
  std::optional<Code> now;
  if (const auto known = by_end_.upper_bound(address);
      known != by_end_.end() && known->second.instructions.Contains(address)) {
    Code& code = known->second;
    if (code.check.HoldsIn(batch_, BatchesToTrust(code, copied))) return &code;
    now = ReadHeader(code.instructions.start - heap_.layout().code_header_size);
    if (now && now->object == code.object && now->data == code.data &&
        now->instructions.size == code.instructions.size && code.is_complete) {
      code.check = now->check;
      return &code;
    }
    bytes_ -= BytesOf(code);
    by_end_.erase(known);
  }
  if (!now || !now->instructions.Contains(address)) now = ReadHeader(HeaderBefore(address));
  if (!now || !now->instructions.Contains(address) || now->instructions.size > kLargestCode) return nullptr;
  if (now->kind == Code::Kind::kOptimized) ReadOptimizedCode(heap_, functions_, arch_, *now);
  return Keep(*std::move(now));
}

uint32_t CodeObjects::BaselineLine(Code& code, uint64_t address) {
  if (!code.lines && code.function != nullptr) {
    if (const std::optional<std::string> lengths = ReadPositionTable(heap_, code))
      code.lines = functions_.BaselineLines(*code.function, *lengths);
    if (code.lines) bytes_ += code.lines->bytes();
  }
  return code.lines ? code.lines->At(static_cast<int64_t>(address - code.instructions.start)).line : 0;
}

}  // namespace ptop::v8
