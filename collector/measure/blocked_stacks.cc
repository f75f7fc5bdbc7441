#include "collector/measure/blocked_stacks.h"

#include <algorithm>
#include <array>

#include "arch/architecture.h"
#include "base/files.h"
#include "base/privilege_advice.h"
#include "base/text.h"
#include "collector/proc/kernel_files.h"
#include "collector/proc/remote_memory.h"

namespace ptop {
namespace {

// Four times what a perf event can copy. Only the part of a stack that is in use is read.
constexpr size_t kBlockedDumpBytes = size_t{256} << 10;

uint64_t PerfBitOf(const Architecture& architecture, uint8_t dwarf_number) {
  const auto& numbers = architecture.perf_to_dwarf;
  return uint64_t{1} << (std::find(numbers.begin(), numbers.end(), dwarf_number) - numbers.begin());
}

}  // namespace

std::shared_ptr<HeldStack> HoldStack(ElapsedTimeSink& sink, SampleRecord sample, const SampledWait& wait,
                                     uint64_t now) {
  auto held = std::make_shared<HeldStack>();
  sample.time = now;
  sample.wait = &wait;
  sink.Hold(sample, *held);
  return held;
}

Note ForbiddenStacksNote(double percent) {
  const int64_t scope = ReadKernelNumber("/proc/sys/kernel/yama/ptrace_scope").value_or(0);
  std::string why = HowToGetPrivilege("CAP_SYS_PTRACE");
  if (scope == 1) why = "kernel.yama.ptrace_scope is 1, so start the program under ptop, or " + why;
  if (scope == 3) why = "kernel.yama.ptrace_scope is 3, which forbids that even to root";
  return {"the stacks of some blocked threads may not be read: " + why, percent, "forbidden stacks"};
}

std::optional<BlockedStack> BlockedStacks::Take(TaskId task) {
  const std::optional<SchedTimes> before = ReadSchedTimes(task.tid);
  const std::optional<BlockingCall> call = before ? ReadBlockingCall(task.tid) : std::nullopt;
  if (!call) return std::nullopt;
  dump_.resize(kBlockedDumpBytes);
  const size_t dumped = ReadRemoteMemory(task.tid, call->sp, dump_);
  std::vector<uint64_t> chain = Of(task.tid);
  if (ReadSchedTimes(task.tid).value_or(SchedTimes()).turns != before->turns) return std::nullopt;

  const Architecture& host = ArchitectureOf(HostArch());
  const Architecture& own = call->is_32_bit() ? ArchitectureOf(host.compat) : host;
  // In perf's order, which has the stack pointer first on every architecture.
  const std::array<uint64_t, 2> registers = {call->sp, call->pc};
  SampleRecord sample{.cpu_mode = PERF_RECORD_MISC_USER, .ip = {call->pc}, .pid = task.pid, .tid = task.tid};
  sample.user_registers = {call->is_32_bit() ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                           PerfBitOf(own, own.stack_pointer) | PerfBitOf(own, own.program_counter),
                           registers};
  sample.user_stack = std::span(dump_).first(dumped);
  sample.blocked_turn = before->turns;
  if (!chain.empty()) {
    sample.cpu_mode = PERF_RECORD_MISC_KERNEL;
    sample.ip = {chain.front()};
    chain.insert(chain.begin(), PERF_CONTEXT_KERNEL);
    sample.callchain = chain;
  }
  return BlockedStack{OwnedSample(sample), *call};
}

std::vector<uint64_t> BlockedStacks::Of(int tid) {
  const std::string text = ReadFile(fmt::format("/proc/{}/stack", tid)).value_or("");
  std::vector<uint64_t> addresses;
  // A line reads `[<0>] futex_wait+0x6f/0x120`.
  for (std::string_view line : Split(text, '\n')) {
    line.remove_prefix(line.find(' ') + 1);
    const size_t plus = line.find("+0x");
    if (plus == line.npos) continue;
    const std::optional<uint64_t> offset =
        ParseInteger<uint64_t>(line.substr(plus + 3, line.find('/', plus) - plus - 3), 16);
    const auto [start, is_new] = starts_.try_emplace(std::string(line.substr(0, plus)));
    if (is_new) start->second = symbols_.AddressOf(start->first);
    if (start->second && offset) addresses.push_back(start->second->value + *offset);
  }
  return addresses;
}

}  // namespace ptop
