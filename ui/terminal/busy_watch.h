#pragma once

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace ptop {

// Notices that a key is being kept waiting. Sorting a large profile again can take a tenth of a second, or
// many seconds if it needs debug info, and a screen that does not change looks as if the key was lost.
class BusyWatch {
 public:
  // `say_busy` is called on a thread of this class, and only while the main thread is inside `During`.
  BusyWatch(int input_fd, std::function<void()> say_busy);
  ~BusyWatch();

  // Runs `work`, and calls `say_busy` once if it is slow while a key waits: the one that it answers, or an
  // unread one.
  void During(bool answers_key, absl::FunctionRef<void()> work);

 private:
  void Watch();
  bool KeyWaits() const;

  const int input_fd_;
  const std::function<void()> say_busy_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t job_ = 0;  // The number of the work that is being watched, or 0.
  uint64_t jobs_started_ = 0;
  bool answers_key_ = false;
  bool ends_ = false;
  std::thread thread_;
};

}  // namespace ptop
