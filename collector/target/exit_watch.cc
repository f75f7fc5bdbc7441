#include "collector/target/exit_watch.h"

#include <sys/wait.h>

#include <cstring>

#include "base/safe_text.h"
#include "base/text.h"

namespace ptop {
namespace {

// It leaves the child to be reaped.
std::string HowCommandEnded(int pid) {
  siginfo_t end{};
  waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT);
  if (end.si_status == 0) return "exited";
  if (end.si_code == CLD_EXITED) return fmt::format("exited with status {}", end.si_status);
  return fmt::format("was ended by signal {} ({})", end.si_status, strsignal(end.si_status));
}

}  // namespace

ExitWatch::ExitWatch(const Scope& scope, int command, const std::string& program)
    : program_(SafeText(BaseName(program))) {
  if (command > 0) command_ = TaskHandle::OfProcess(command);
  if (scope.kind != Scope::Kind::kTasks) return;
  for (const int pid : scope.pids) targets_.push_back(TaskHandle::OfProcess(pid));
  for (const TaskId thread : scope.threads) targets_.push_back(TaskHandle::OfThread(thread.tid));
  targets_ending_ =
      targets_.size() > 1
          ? fmt::format("all {} targets exited", targets_.size())
          : fmt::format("{} {} exited", targets_[0].is_thread() ? "thread" : "pid", targets_[0].id());
}

std::vector<int> ExitWatch::descriptors() const {
  std::vector<int> fds;
  if (command_ && command_->pidfd() >= 0) fds.push_back(command_->pidfd());
  for (const TaskHandle& target : targets_) {
    if (target.pidfd() >= 0) fds.push_back(target.pidfd());
  }
  return fds;
}

std::optional<std::string> ExitWatch::Ending() {
  if (command_ && !command_->IsAlive()) return program_ + " " + HowCommandEnded(command_->id());
  while (!targets_.empty() && !targets_.back().IsAlive()) targets_.pop_back();
  if (targets_.empty() && !targets_ending_.empty()) return targets_ending_;
  return std::nullopt;
}

}  // namespace ptop
