#include "ui/terminal/busy_watch.h"

#include <poll.h>

#include <chrono>
#include <utility>

namespace ptop {
namespace {

// Most keys are answered sooner, so they cause no flicker.
constexpr std::chrono::milliseconds kBusyAfter{12};

}  // namespace

BusyWatch::BusyWatch(int input_fd, std::function<void()> say_busy)
    : input_fd_(input_fd), say_busy_(std::move(say_busy)), thread_([this] { Watch(); }) {}

BusyWatch::~BusyWatch() {
  {
    const std::lock_guard lock(mutex_);
    ends_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void BusyWatch::During(bool answers_key, absl::FunctionRef<void()> work) {
  {
    const std::lock_guard lock(mutex_);
    job_ = ++jobs_started_;
    answers_key_ = answers_key;
  }
  changed_.notify_one();
  work();
  const std::lock_guard lock(mutex_);
  job_ = 0;
}

bool BusyWatch::KeyWaits() const {
  pollfd input{input_fd_, POLLIN};
  return answers_key_ || poll(&input, 1, 0) > 0;
}

void BusyWatch::Watch() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return ends_ || job_ != 0; });
    if (ends_) return;
    const bool still_working =
        !changed_.wait_for(lock, kBusyAfter, [this, job = job_] { return ends_ || job_ != job; });
    if (still_working && KeyWaits()) {
      say_busy_();
      job_ = 0;
    }
  }
}

}  // namespace ptop
