#include "collector/target/cpu_meter.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/text.h"
#include "collector/proc/cgroup_mount.h"
#include "collector/proc/kernel_files.h"
#include "collector/proc/machine_load.h"
#include "collector/target/process_meter.h"

namespace ptop {
namespace {

// Busy time is elapsed time less idle time. The kernel measures idle time exactly, but samples busy time at
// its tick, which is biased for a periodic program.
class MachineMeter : public CpuMeter {
 public:
  explicit MachineMeter(std::vector<int> cpus) : cpus_(std::move(cpus)) {}

  CpuTime Read(const std::vector<int>& /*pids*/, absl::FunctionRef<void()> /*keep_up*/) override {
    const CpuTicks ticks = CpuTicks::Read(cpus_);
    const uint64_t now = NowNanos();
    if (ticks.cpus == last_.cpus) {
      const uint64_t unused = ticks.idle + ticks.stolen - last_.idle - last_.stolen;
      busy_ += static_cast<int64_t>((now - read_at_) * ticks.cpus - unused * NanosPerProcTick());
    }
    last_ = ticks;
    read_at_ = now;
    // Steal time and idle time can overlap, which makes busy time run backwards. It may do so only by the
    // rounding of three columns, or later work would be hidden.
    busy_ = std::max(busy_, highest_ - static_cast<int64_t>(3 * ticks.cpus * NanosPerProcTick()));
    highest_ = std::max(highest_, busy_);
    return {static_cast<uint64_t>(highest_)};
  }

 private:
  const std::vector<int> cpus_;
  CpuTicks last_;
  uint64_t read_at_ = 0;
  int64_t busy_ = 0;
  int64_t highest_ = 0;
};

// A file that begins with a running total of nanoseconds, or with one of microseconds after its name.
std::optional<uint64_t> ReadUsageFile(const std::string& path) {
  constexpr std::string_view kMicroseconds = "usage_usec ";
  const std::string text = ReadKernelText(path).value_or("");
  const bool micros = text.starts_with(kMicroseconds);
  const std::string_view rest = std::string_view(text).substr(micros ? kMicroseconds.size() : 0);
  const std::optional<uint64_t> usage = ParseInteger<uint64_t>(rest.substr(0, rest.find_first_of(" \n")));
  return usage && micros ? *usage * 1000 : usage;
}

// The sum of such files. One that is missing or has stepped back is of a cgroup that is being made again.
class UsageFileMeter : public CpuMeter {
 public:
  static std::unique_ptr<CpuMeter> IfAllExist(const std::vector<std::string>& paths) {
    auto meter = std::make_unique<UsageFileMeter>();
    for (const std::string& path : paths) {
      const std::optional<uint64_t> usage = ReadUsageFile(path);
      if (!usage) return nullptr;
      meter->files_.push_back({path, *usage});
    }
    return meter;
  }

  CpuTime Read(const std::vector<int>& /*pids*/, absl::FunctionRef<void()> /*keep_up*/) override {
    for (File& file : files_) {
      const uint64_t usage = ReadUsageFile(file.path).value_or(0);
      if (started_) used_ += usage >= file.usage ? usage - file.usage : usage;
      file.usage = usage;
    }
    started_ = true;
    return {used_};
  }

 private:
  struct File {
    std::string path;
    uint64_t usage = 0;
  };

  std::vector<File> files_;
  bool started_ = false;
  uint64_t used_ = 0;
};

// Version 1 keeps CPU time in a hierarchy of its own, where container runtimes use the same paths.
std::unique_ptr<CpuMeter> MeterOfCgroups(const Scope& scope) {
  const std::optional<CgroupMount> perf = FindPerfCgroupMount();
  const std::optional<CgroupMount> accounts = FindCgroupMount("cpuacct");
  if (!perf || !accounts) return nullptr;
  std::vector<std::string> paths;
  for (const Scope::Cgroup& cgroup : scope.cgroups) {
    if (!cgroup.directory.starts_with(perf->directory)) return nullptr;
    paths.push_back(perf->unified ? cgroup.directory + "cpu.stat"
                                  : accounts->directory + cgroup.directory.substr(perf->directory.size()) +
                                        "cpuacct.usage");
  }
  return UsageFileMeter::IfAllExist(paths);
}

std::unique_ptr<CpuMeter> MeterOfThreads(const Scope& scope) {
  std::vector<std::string> paths;
  paths.reserve(scope.threads.size());
  for (const TaskId thread : scope.threads)
    paths.push_back(fmt::format("/proc/{}/task/{}/schedstat", thread.pid, thread.tid));
  return UsageFileMeter::IfAllExist(paths);
}

}  // namespace

std::unique_ptr<CpuMeter> CpuMeter::Of(const Scope& scope) {
  if (scope.kind == Scope::Kind::kMachine) return std::make_unique<MachineMeter>(scope.cpus);
  if (!scope.cpus.empty()) return nullptr;
  if (scope.kind == Scope::Kind::kCgroups) return MeterOfCgroups(scope);
  if (scope.kind == Scope::Kind::kUser) return std::make_unique<ProcessMeter>(scope.user);
  if (scope.threads.empty()) return std::make_unique<ProcessMeter>(scope.pids, scope.inherit);
  return scope.pids.empty() ? MeterOfThreads(scope) : nullptr;
}

}  // namespace ptop
