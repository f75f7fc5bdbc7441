#include "collector/measure/blocked_stacks.h"

#include "base/files.h"
#include "base/text.h"

namespace ptop {

std::vector<uint64_t> BlockedStacks::Of(int tid) {
  const std::string text = ReadFile(fmt::format("/proc/{}/stack", tid)).value_or("");
  std::vector<uint64_t> addresses;
  // A line reads `[<0>] futex_wait+0x6f/0x120`.
  for (std::string_view line : Split(text, '\n')) {
    line.remove_prefix(line.find(' ') + 1);
    const size_t plus = line.find("+0x");
    if (plus == line.npos) continue;
    const std::optional<uint64_t> offset =
        ParseInteger<uint64_t>(line.substr(plus + 3, line.find('/') - plus - 3), 16);
    const auto [start, is_new] = starts_.try_emplace(std::string(line.substr(0, plus)));
    if (is_new) start->second = symbols_.AddressOf(start->first);
    if (start->second && offset) addresses.push_back(start->second->value + *offset);
  }
  return addresses;
}

}  // namespace ptop
