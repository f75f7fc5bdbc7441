#pragma once

#include "base/unique_fd.h"

namespace ptop {

// A process or thread. With a pidfd, it is never mistaken for a later one that has its number.
class TaskHandle {
 public:
  static TaskHandle OfProcess(int pid);
  static TaskHandle OfThread(int tid) { return {tid, true, UniqueFd()}; }

  int id() const { return id_; }
  bool is_thread() const { return is_thread_; }
  // It turns readable at the exit. Negative for a thread, and before Linux 5.3.
  int pidfd() const { return pidfd_.get(); }

  bool IsAlive() const;
  void Signal(int signal) const;

 private:
  TaskHandle(int id, bool is_thread, UniqueFd pidfd)
      : id_(id), is_thread_(is_thread), pidfd_(std::move(pidfd)) {}

  int id_;
  bool is_thread_;
  UniqueFd pidfd_;
};

}  // namespace ptop
