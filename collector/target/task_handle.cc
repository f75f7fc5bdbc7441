#include "collector/target/task_handle.h"

#include <poll.h>
#include <sys/syscall.h>

#include <csignal>

#include "collector/proc/proc_tasks.h"

namespace ptop {

TaskHandle TaskHandle::OfProcess(int pid) {
  return {pid, false, UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)))};
}

bool TaskHandle::IsAlive() const {
  if (!pidfd_.valid()) return is_thread_ ? IsThreadAlive(id_) : IsProcessAlive(id_);
  pollfd look{.fd = pidfd(), .events = POLLIN};
  return poll(&look, 1, 0) <= 0;
}

void TaskHandle::Signal(int signal) const {
  if (pidfd_.valid()) {
    syscall(SYS_pidfd_send_signal, pidfd(), signal, nullptr, 0);
  } else {
    kill(id_, signal);
  }
}

}  // namespace ptop
