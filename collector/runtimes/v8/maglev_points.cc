#include "collector/runtimes/v8/maglev_points.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "collector/runtimes/v8/positions.h"

namespace ptop::v8 {
namespace {

constexpr int kTranslationsIndex = 0;
constexpr int kEagerExitCountIndex = 10;
constexpr int kFirstExitIndex = 12;
enum ExitField { kExitTranslation = 1, kExitPc = 2, kExitFields = 3 };
constexpr int kMostExits = 1 << 14;
constexpr int kMostOperations = 1 << 19;

// A translation is a list of operations, which describe frames and the values in them.
constexpr std::array<uint8_t, 45> kOperandCounts = {6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3,
                                                    3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                    1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1};
constexpr uint8_t kLastInterpreterFrame = 1;
constexpr uint8_t kLastFunctionFrame = 3;
constexpr uint8_t kFirstBegin = 14, kLastBegin = 15;
// It repeats operations of an earlier translation. Higher codes do too, and hold their count.
constexpr uint8_t kRepeat = 44;

struct Operation {
  bool is_begin() const { return code == kFirstBegin || code == kLastBegin; }
  int32_t Signed(size_t operand) const {
    const auto size = static_cast<int32_t>(operands[operand] >> 1);
    return (operands[operand] & 1) != 0 ? -size : size;
  }

  uint8_t code = 0;
  std::array<uint32_t, 6> operands{};
};

class Translations {
 public:
  explicit Translations(std::string_view bytes) : bytes_(bytes) {}

  std::optional<std::vector<InterpreterFrame>> FramesAt(size_t start) {
    std::string_view own = bytes_.substr(std::min(start, bytes_.size()));
    const std::optional<Operation> begin = Take(own);
    if (!begin || !begin->is_begin() || begin->operands[0] > start) return std::nullopt;
    // The earlier one keeps step with this one, whether its operations are used or not.
    std::string_view earlier = bytes_.substr(start - begin->operands[0]);
    Take(earlier);

    std::vector<InterpreterFrame> frames;
    for (uint32_t repeats = 0, frames_left = begin->operands[2] >> 1; frames_left > 0;) {
      std::optional<Operation> operation = Take(repeats > 0 ? earlier : own);
      if (!operation || operation->is_begin()) return std::nullopt;
      if (repeats > 0) {
        --repeats;
      } else if (operation->code == kRepeat) {
        repeats = operation->operands[0];
      } else if (begin->operands[0] != 0) {
        Take(earlier);
      }
      if (operation->code <= kLastInterpreterFrame)
        frames.push_back({operation->Signed(1), operation->Signed(0)});
      if (operation->code <= kLastFunctionFrame) --frames_left;
    }
    return frames;
  }

 private:
  std::optional<Operation> Take(std::string_view& bytes) {
    if (bytes.empty() || --operations_left_ < 0) return std::nullopt;
    Operation operation{.code = static_cast<uint8_t>(bytes.front())};
    bytes.remove_prefix(1);
    if (operation.code > kRepeat)
      return Operation{kRepeat, {static_cast<uint32_t>(operation.code - kRepeat - 1)}};
    for (size_t operand = 0; operand < kOperandCounts[operation.code]; ++operand)
      operation.operands[operand] = TakeVarint(bytes);
    return operation;
  }

  std::string_view bytes_;
  int operations_left_ = kMostOperations;
};

using ExitsByOffset = std::vector<std::pair<uint32_t, uint32_t>>;

// The table of safepoints follows the instructions.
bool AddCalls(ProcessMemory& memory, uint64_t table, ExitsByOffset& exits) {
  struct Header {
    uint32_t stack_slots, count, widths, tagged_slots;
  };
  const std::optional<Header> header = memory.Get<Header>(table);
  if (!header || header->count > kMostExits) return false;
  if ((header->widths & 1) == 0) return true;  // No call has an exit.
  const size_t registers = header->widths >> 1 & 7, pc = header->widths >> 4 & 7,
               exit = header->widths >> 7 & 7;
  const size_t entry_size = pc + exit + pc + 1 + registers;
  const std::optional<std::string> entries =
      memory.Text(table + sizeof *header, header->count * entry_size, kLargestPositionTable);
  if (!entries) return false;
  const auto field = [&](size_t at, size_t width) {
    return ValueAt<uint32_t>(entries->substr(at, width).append(4, 0), 0);
  };
  for (size_t at = 0; at < entries->size(); at += entry_size) {
    const uint32_t number = field(at + pc, exit);
    if (number == 0) continue;
    exits.emplace_back(field(at, pc), number - 1);
    // Once the code has been given up, the call returns to its exit.
    exits.emplace_back(field(at + pc + exit, pc) - 1, number - 1);
  }
  return true;
}

// No table lists the checks. Each is a conditional jump to its exit.
void AddChecks(Arch arch, std::string_view code, const absl::flat_hash_map<int64_t, uint32_t>& exit_at,
               ExitsByOffset& exits) {
  const bool is_arm = arch == Arch::kAarch64;
  const size_t jump_size = is_arm ? 4 : 6;
  for (size_t at = 0; at + jump_size <= code.size(); at += is_arm ? 4 : 1) {
    const auto word = ValueAt<uint32_t>(code, at);
    if (is_arm ? (word & 0xff000010) != 0x54000000 : (word & 0xf0ff) != 0x800f) continue;
    const int64_t distance =
        is_arm ? int64_t{word >> 5 & 0x7ffff} * 4 : int64_t{ValueAt<int32_t>(code, at + 2)} + 6;
    if (const auto exit = exit_at.find(static_cast<int64_t>(at) + distance); exit != exit_at.end())
      exits.emplace_back(at + jump_size, exit->second);
  }
}

}  // namespace

std::optional<std::vector<MaglevPoint>> ReadMaglevPoints(Heap& heap, Arch arch, ProcessRange instructions,
                                                         Tagged deoptimization_data) {
  const Elements data =
      heap.ReadElements(deoptimization_data, kFirstExitIndex + kMostExits * kExitFields).value_or(Elements());
  const auto exit_field = [&data](int64_t exit, ExitField field) {
    return IntegerOf(data[kFirstExitIndex + exit * kExitFields + field]);
  };
  const std::optional<std::string> bytes = heap.ReadBytes(data[kTranslationsIndex], kLargestPositionTable);
  const std::optional<std::string> code =
      heap.memory().Text(instructions.start, instructions.size, instructions.size);
  ExitsByOffset exits;
  if (!bytes || !code || !AddCalls(heap.memory(), instructions.start + instructions.size, exits))
    return std::nullopt;

  absl::flat_hash_map<int64_t, uint32_t> exit_at;
  for (int exit = 0; exit < std::min(IntegerOf(data[kEagerExitCountIndex]), kMostExits); ++exit)
    exit_at[exit_field(exit, kExitPc)] = exit;
  AddChecks(arch, *code, exit_at, exits);
  std::sort(exits.begin(), exits.end());

  Translations translations(*bytes);
  std::vector<MaglevPoint> points;
  for (const auto& [offset, exit] : exits) {
    std::optional<std::vector<InterpreterFrame>> frames =
        translations.FramesAt(static_cast<uint32_t>(exit_field(exit, kExitTranslation)));
    if (!frames || frames->empty()) return std::nullopt;
    points.push_back({offset, *std::move(frames)});
  }
  return points;
}

}  // namespace ptop::v8
