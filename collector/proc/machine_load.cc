#include "collector/proc/machine_load.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "collector/proc/kernel_files.h"

namespace ptop {

CpuTicks CpuTicks::Read(const std::vector<int>& cpus) {
  // The columns after these repeat guests' time.
  enum Column : size_t { kName, kUser, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftIrq, kSteal, kColumns };
  const std::string text = ReadKernelText("/proc/stat").value_or("");
  CpuTicks ticks;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string_view> words = Split(line, ' ');
    const int cpu = ParseInteger<int>(words[kName].substr(3)).value_or(-1);
    if (cpu < 0 || (!cpus.empty() && std::find(cpus.begin(), cpus.end(), cpu) == cpus.end())) continue;
    ++ticks.cpus;
    for (size_t column = kUser; column < std::min<size_t>(words.size(), kColumns); ++column) {
      const uint64_t value = ParseInteger<uint64_t>(words[column]).value_or(0);
      ticks.all += value;
      if (column == kIdle || column == kIoWait) ticks.idle += value;
      if (column == kSteal) ticks.stolen += value;
    }
  }
  return ticks;
}

std::optional<double> CpuTicks::IdlePercentSince(const CpuTicks& earlier) const {
  if (all <= earlier.all) return std::nullopt;
  const auto idle_since = static_cast<double>(idle - std::min(idle, earlier.idle));
  return std::min(100.0, 100 * idle_since / static_cast<double>(all - earlier.all));
}

uint64_t RunnableTasks() {
  // It reads `0.42 0.31 0.25 3/512 8120`.
  const std::string text = ReadKernelText("/proc/loadavg").value_or("");
  const std::vector<std::string_view> words = Split(text, ' ');
  if (words.size() < 4) return 0;
  const uint64_t with_caller = ParseInteger<uint64_t>(words[3].substr(0, words[3].find('/'))).value_or(0);
  return std::max<uint64_t>(with_caller, 1) - 1;
}

}  // namespace ptop
