#include "collector/runtimes/v8/optimized_code.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "collector/runtimes/v8/instructions.h"
#include "collector/runtimes/v8/maglev_points.h"

namespace ptop::v8 {
namespace {

// In the deoptimization data, after the function. Each exit has three elements, and its call's pc is the
// last.
enum DataIndex { kInlinedCalls = 1, kExitsStart = 2, kFirstExitPc = 7, kElementsOfExit = 3 };
constexpr uint32_t kExitSize = 4;
constexpr size_t kLongestPrologue = 160;
constexpr size_t kInlinedCallSize = 16;
constexpr size_t kMostInlinedCalls = 1024;
constexpr size_t kMostLiterals = 1 << 14;

// The constants of a piece of code, which include the functions that were inlined in it.
class Literals {
 public:
  Literals(Functions& functions, Elements elements, Code& code)
      : functions_(functions), elements_(std::move(elements)), code_(code) {}

  const JsFunction* FunctionAt(int32_t index) {
    constexpr Tagged kWeakBit = 2;
    const auto [known, is_new] = known_.try_emplace(index);
    if (is_new) known->second = functions_.OfSharedInfo(elements_[index] & ~kWeakBit);
    if (known->second == nullptr) code_.is_complete = false;
    return known->second;
  }

 private:
  Functions& functions_;
  const Elements elements_;
  Code& code_;
  absl::flat_hash_map<int32_t, const JsFunction*> known_;
};

const JsFunction* FunctionOfData(Heap& heap, Functions& functions, Tagged word) {
  if (const std::optional<Object> wrapper =
          heap.Read(word, heap.types().shared_info_wrapper, 2 * sizeof(Tagged)))
    word = wrapper->At(sizeof(Tagged));
  const JsFunction* const function = functions.OfSharedInfo(word);
  return function != nullptr && !function->is_builtin() ? function : nullptr;
}

void UsePositions(std::string_view table, std::string_view calls, Literals& literals, Code& code) {
  const auto line_of = [&code](SourcePosition position) {
    const int32_t call = position.inlining();
    const JsFunction* function = code.function;
    if (call != kNotInlined)
      function =
          static_cast<size_t>(call) < code.inlined_calls.size() ? code.inlined_calls[call].callee : nullptr;
    return SourceLine{function != nullptr ? function->LineAt(position) : 0, call};
  };
  // A call comes after the one that it is inside.
  for (size_t at = 0; at + kInlinedCallSize <= calls.size(); at += kInlinedCallSize) {
    const auto literal = ValueAt<int32_t>(calls, at + sizeof(SourcePosition));
    const SourceLine site = line_of({ValueAt(calls, at)});
    code.inlined_calls.push_back({literal < 0 ? code.function : literals.FunctionAt(literal), site});
  }
  code.lines = LineTable::Decode(table, line_of);
}

// The instructions between two points are taken to lead up to the second.
void UsePoints(const std::vector<MaglevPoint>& points, Functions& functions, Literals& literals, Code& code) {
  absl::flat_hash_map<std::tuple<const JsFunction*, uint32_t, int32_t>, int32_t> calls;
  LineTable& lines = code.lines.emplace();
  uint32_t start = 0;
  for (const MaglevPoint& point : points) {
    SourceLine at;
    for (const InterpreterFrame& frame : point.frames) {
      const JsFunction* const function = literals.FunctionAt(frame.literal);
      if (&frame != &point.frames.front()) {
        const auto [call, is_new] =
            calls.try_emplace(std::tuple(function, at.line, at.inlining), calls.size());
        if (is_new && calls.size() <= kMostInlinedCalls) code.inlined_calls.push_back({function, at});
        at.inlining = call->second;
      }
      at.line = function != nullptr ? functions.BytecodeLines(*function).At(frame.bytecode_offset).line : 0;
    }
    lines.Add(std::exchange(start, point.offset), at);
  }
  lines.Add(start, {});
}

}  // namespace

void ReadOptimizedCode(Heap& heap, Functions& functions, Arch arch, Code& code) {
  const Layout::Offsets& offsets = heap.offsets();
  const size_t prologue = std::min<size_t>(code.instructions.size, kLongestPrologue);
  code.frame_set_up_size =
      FrameSetUpSize(arch, heap.memory().Text(code.instructions.start, prologue, prologue).value_or(""));

  const Elements data =
      heap.ReadElements(code.data, offsets.deopt_shared_info + kExitsStart + 1).value_or(Elements());
  code.function = FunctionOfData(heap, functions, data[offsets.deopt_shared_info]);
  const std::optional<std::string> calls =
      heap.ReadBytes(data[offsets.deopt_shared_info + kInlinedCalls], kMostInlinedCalls * kInlinedCallSize);
  const std::optional<std::string> table = ReadPositionTable(heap, code);
  code.is_complete = code.function != nullptr && calls && table;
  if (code.function == nullptr || !calls || !table) return;

  Literals literals(
      functions, heap.ReadElements(data[offsets.deopt_literals], kMostLiterals).value_or(Elements()), code);
  if (table->empty() && code.is_maglev && offsets.has_maglev_points) {
    const std::optional<std::vector<MaglevPoint>> points =
        ReadMaglevPoints(heap, arch, code.instructions, code.data);
    if (points) return UsePoints(*points, functions, literals, code);
  }
  if (!table->empty() || calls->empty()) UsePositions(*table, *calls, literals, code);
  if (!calls->empty()) code.exits_start = IntegerOf(data[offsets.deopt_shared_info + kExitsStart]);
}

std::optional<SourceLine> OptimizedLineAt(Heap& heap, const Code& code, uint64_t address) {
  if (!code.lines) return std::nullopt;
  const uint64_t after = address + 1 - code.instructions.start;
  if (code.exits_start == 0 || after < code.exits_start)
    return code.lines->At(static_cast<int64_t>(after) - 1);
  // When V8 gives up code, it makes the calls in progress return to their exits.
  const size_t index = heap.offsets().deopt_shared_info + kFirstExitPc +
                       (after - code.exits_start) / kExitSize * kElementsOfExit;
  const int64_t pc =
      IntegerOf(heap.ReadElements(code.data, index + 1).value_or(Elements())[static_cast<int64_t>(index)]);
  if (code.is_maglev || pc <= 0 || pc > code.exits_start) return std::nullopt;
  return code.lines->At(pc - 1);
}

}  // namespace ptop::v8
