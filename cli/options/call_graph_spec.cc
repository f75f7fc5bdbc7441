#include "cli/options/call_graph_spec.h"

#include <cctype>

#include "base/text.h"
#include "cli/options/values.h"

namespace ptop {
namespace {

constexpr uint64_t kLargestStackDump = 65528;

template <typename Value, typename Target>
Status StoreWord(std::string_view word, Target& target,
                 std::initializer_list<std::pair<std::string_view, Value>> meanings) {
  ASSIGN_OR_RETURN(target, ParseWord<Value>(word, meanings));
  return OkStatus();
}

Status SetSpecWord(CallGraphSpec& spec, std::string_view word) {
  if (Lowercase(word) == "lbr") return spec.SetCollection(word);
  for (const auto set : {&CallGraphSpec::SetDrawing, &CallGraphSpec::SetDirection, &CallGraphSpec::SetMerge,
                         &CallGraphSpec::SetValue, &CallGraphSpec::SetCollection}) {
    // One letter starts words of several parts.
    if (word.size() > 1 && (spec.*set)(word).ok()) return OkStatus();
  }
  return UsageError(
      "'{}' is not a number or one of fp, dwarf; graph, fractal, flat, folded, none; caller, callee; "
      "function, address, srcline; percent, period, count",
      word);
}

}  // namespace

Status CallGraphSpec::Parse(std::string_view text) {
  int numbers = 0;
  bool after_dwarf = false;
  for (const std::string_view piece : Split(text, ',')) {
    const std::string_view word = Trim(piece);
    if (word.empty()) continue;
    if (!std::isdigit(static_cast<unsigned char>(word.front())) && word.front() != '.') {
      RETURN_IF_ERROR(SetSpecWord(*this, word));
    } else if (after_dwarf && word.find_first_of(".%") == std::string_view::npos) {
      RETURN_IF_ERROR(SetDumpSize(word));
    } else if (++numbers == 1) {
      ASSIGN_OR_RETURN(style.min_percent, ParsePercent(word));
    } else if (numbers == 2) {
      ASSIGN_OR_RETURN(style.print_limit, ParseCount(word));
    } else {
      return UsageError("'{}' is a number too many: give a threshold and a print limit at most", word);
    }
    after_dwarf = Lowercase(word) == "dwarf";
  }
  return OkStatus();
}

Status CallGraphSpec::SetCollection(std::string_view word) {
  if (Lowercase(word) == "lbr") return UsageError("ptop does not take stacks from lbr; use dwarf or fp");
  return StoreWord<StackCollection>(
      word, collection, {{"dwarf", StackCollection::kUnwind}, {"fp", StackCollection::kFramePointer}});
}

Status CallGraphSpec::SetDumpSize(std::string_view word) {
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseBytes(word, 1));
  if (bytes > kLargestStackDump) {
    return UsageError("'{}' is more than the kernel copies of a stack, {} bytes", word, kLargestStackDump);
  }
  dump_bytes = (bytes + 7) / 8 * 8;
  return OkStatus();
}

Status CallGraphSpec::SetDrawing(std::string_view word) {
  using Drawing = CallGraphStyle::Drawing;
  return StoreWord<Drawing>(word, drawing,
                            {{"graph", Drawing::kGraph},
                             {"fractal", Drawing::kFractal},
                             {"flat", Drawing::kFlat},
                             {"folded", Drawing::kFolded},
                             {"none", Drawing::kNone}});
}

Status CallGraphSpec::SetDirection(std::string_view word) {
  using Direction = CallGraphStyle::Direction;
  return StoreWord<Direction>(word, direction,
                              {{"caller", Direction::kCallerFirst}, {"callee", Direction::kCalleeFirst}});
}

Status CallGraphSpec::SetMerge(std::string_view word) {
  using Merge = CallGraphStyle::Merge;
  return StoreWord<Merge>(
      word, style.merge,
      {{"function", Merge::kFunction}, {"address", Merge::kAddress}, {"srcline", Merge::kSrcline}});
}

Status CallGraphSpec::SetValue(std::string_view word) {
  using Value = CallGraphStyle::Value;
  return StoreWord<Value>(
      word, style.value,
      {{"percent", Value::kPercent}, {"period", Value::kPeriod}, {"count", Value::kCount}});
}

}  // namespace ptop
