#include "collector/proc/process_stat.h"

#include <fmt/format.h>
#include <unistd.h>

#include <string>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

namespace ptop {

uint64_t NanosPerProcTick() { return kNanosPerSecond / sysconf(_SC_CLK_TCK); }

std::optional<ProcessStat> ReadProcessStat(int pid) {
  // Counted from after the name, which may hold anything.
  enum StatField : size_t { kParent = 1, kFlags = 6, kOwnTimes = 11, kReapedTimes = 13, kStart = 19 };
  constexpr uint64_t kExitingFlag = 4;
  const std::string text = ReadFile(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::vector<std::string_view> fields = Split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() <= kStart) return std::nullopt;
  const auto number = [&](size_t field) { return ParseInteger<uint64_t>(fields[field]).value_or(0); };
  const uint64_t tick = NanosPerProcTick();
  const auto times = [&](size_t user) {
    return CpuTime{(number(user) + number(user + 1)) * tick, number(user + 1) * tick};
  };
  return ProcessStat{.parent_pid = static_cast<int>(number(kParent)),
                     .exiting = (number(kFlags) & kExitingFlag) != 0,
                     .started_at = number(kStart) * tick,
                     .own = times(kOwnTimes),
                     .reaped = times(kReapedTimes)};
}

}  // namespace ptop
