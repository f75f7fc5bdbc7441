#include "collector/proc/cpu_list.h"

#include <set>

#include "base/text.h"

namespace ptop {

std::optional<std::vector<int>> ParseCpuList(std::string_view text) {
  constexpr int kHighestCpu = 65535;
  std::set<int> cpus;
  for (const std::string_view range : Split(Trim(text), ',')) {
    const size_t dash = range.find('-');
    const std::optional<int> first = ParseInteger<int>(Trim(range.substr(0, dash)));
    const std::optional<int> last =
        dash == range.npos ? first : ParseInteger<int>(Trim(range.substr(dash + 1)));
    if (!first || !last || *first > *last || *last > kHighestCpu) return std::nullopt;
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.insert(cpu);
  }
  return std::vector<int>(cpus.begin(), cpus.end());
}

}  // namespace ptop
