#include "collector/runtimes/v8/scope_info.h"

#include "collector/runtimes/v8/heap_strings.h"

namespace ptop::v8 {
namespace {

constexpr int kScopeFlags = 8;
constexpr int kScopeLocalCount = 24;
constexpr int kScopeFixedSize = 32;
// From this many on, the names of its variables are in one table elsewhere.
constexpr uint64_t kLocalsInTable = 75;
constexpr uint32_t kLongestFunctionName = 1024;

constexpr uint32_t kHasClassVariable = 1 << 10;
constexpr uint32_t kHasOwnName = 3 << 12;
constexpr uint32_t kHasInferredName = 1 << 14;

}  // namespace

std::optional<FunctionScope> ReadFunctionScope(Heap& heap, Tagged scope_info) {
  const bool has_fixed_start = heap.offsets().scope_has_fixed_start;
  const std::optional<Object> header =
      heap.Read(scope_info, heap.types().scope_info, kScopeFixedSize + sizeof(Tagged));
  if (!header) return std::nullopt;
  const auto flags = header->At<uint32_t>(has_fixed_start ? kScopeFlags : kScopeFlags + 4);
  const uint64_t locals = header->At(kScopeLocalCount) >> 32;
  uint64_t field = (has_fixed_start ? 2 : 0) + (locals < kLocalsInTable ? locals : 1) + locals +
                   ((flags & kHasClassVariable) != 0 ? 1 : 0);

  bool all_read = true;
  const auto take = [&](uint64_t fields) {
    const std::optional<Tagged> word =
        heap.memory().Get(AddressOf(scope_info) + kScopeFixedSize + field * sizeof(Tagged));
    all_read = all_read && word;
    field += fields;
    return word.value_or(0);
  };
  const Tagged own_name = (flags & kHasOwnName) != 0 ? take(2) : 0;
  const Tagged inferred_name = (flags & kHasInferredName) != 0 ? take(1) : 0;
  const Tagged start = has_fixed_start ? header->At(kScopeFixedSize) : take(1);
  if (!all_read || !IsSmallInteger(start)) return std::nullopt;

  FunctionScope scope{.name = "", .start = IntegerOf(start)};
  for (const Tagged name : {own_name, inferred_name}) {
    if (!scope.name.empty() || IsSmallInteger(name)) continue;
    std::optional<std::string> text = ReadString(heap, name, kLongestFunctionName);
    if (!text && !heap.IsUndefined(name)) return std::nullopt;
    scope.name = std::move(text).value_or("");
  }
  return scope;
}

}  // namespace ptop::v8
