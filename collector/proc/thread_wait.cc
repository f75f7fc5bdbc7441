#include "collector/proc/thread_wait.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "collector/proc/kernel_files.h"
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

std::optional<std::string> ReadThreadFile(int tid, std::string_view name) {
  return ReadKernelText(fmt::format("/proc/{}/{}", tid, name));
}

}  // namespace

std::optional<SchedTimes> ReadSchedTimes(int tid) {
  const std::string text = ReadThreadFile(tid, "schedstat").value_or("");
  const std::vector<std::string_view> words = Split(text, ' ');
  const auto number = [&](size_t word) { return ParseInteger<uint64_t>(words[word]).value_or(0); };
  if (words.size() >= 3 && number(2) != 0) return SchedTimes{number(0), number(1), number(2)};
  const std::optional<TaskStatus> status = ReadTaskStatus(tid);
  return status ? std::optional(SchedTimes{.turns = status->switches}) : std::nullopt;
}

std::optional<uint64_t> BlockingCall::FutexAddress() const {
  // The same on i386 and ARM. The second takes 64-bit times.
  constexpr int64_t kFutex32 = 240, kFutexTime64 = 422;
  const bool is_futex = is_32_bit() ? number == kFutex32 || number == kFutexTime64 : number == SYS_futex;
  return is_futex ? std::optional(arguments[0]) : std::nullopt;
}

std::optional<BlockingCall> ParseBlockingCall(std::string_view text) {
  // The call's number, its six arguments unless that is negative, the stack pointer and the program counter.
  const std::vector<std::string_view> words = Split(Trim(text), ' ');
  if (words.size() != 3 && words.size() != 9) return std::nullopt;
  const auto value = [&](size_t word) {
    return words[word].starts_with("0x") ? ParseInteger<uint64_t>(words[word].substr(2), 16).value_or(0) : 0;
  };
  BlockingCall call{.number = ParseInteger<int64_t>(words[0]).value_or(BlockingCall::kNoCall),
                    .sp = value(words.size() - 2),
                    .pc = value(words.size() - 1)};
  for (size_t argument = 0; argument + 3 < words.size(); ++argument)
    call.arguments[argument] = value(1 + argument);
  return call.sp != 0 && call.pc != 0 ? std::optional(call) : std::nullopt;
}

std::optional<BlockingCall> ReadBlockingCall(int tid) {
  return ParseBlockingCall(ReadThreadFile(tid, "syscall").value_or(""));
}

bool MayReadBlockingCall(int tid) { return ReadThreadFile(tid, "syscall").has_value(); }

}  // namespace ptop
