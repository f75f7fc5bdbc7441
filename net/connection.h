#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "base/unique_fd.h"

namespace ptop {

// A non-blocking stream socket with one deadline for all that is done on it, so that a peer gains nothing by
// sending a byte at a time. One thread uses it; another may Abort it.
class Connection {
 public:
  static constexpr std::chrono::milliseconds kCancelCheckPause{50};

  Connection(UniqueFd fd, std::chrono::milliseconds allowed);

  int fd() const { return fd_.get(); }
  void Allow(std::chrono::milliseconds from_now);
  // Waiting then ends soon after `cancelled` turns true, as at the deadline.
  void CancelWhen(std::function<bool()> cancelled) { cancelled_ = std::move(cancelled); }
  bool timed_out() const { return Clock::now() >= deadline_ || (cancelled_ && cancelled_()); }
  // A read has met the end that the peer sent, and not an error.
  bool ended() const { return ended_; }

  // For poll's `events`. False at the deadline.
  bool Await(short events) const;
  // Zero at the end, the deadline or an error.
  size_t ReadSome(std::span<char> buffer);
  bool ReadExactly(std::span<char> buffer);
  bool Write(std::string_view bytes);
  // Sleeps. False, and sooner, if the connection ends.
  bool Linger(std::chrono::milliseconds time) const;
  void Abort();

  // Its peer has asked for something that it may have.
  void Admit() { admitted_ = true; }
  bool admitted() const { return admitted_; }

 private:
  using Clock = std::chrono::steady_clock;

  const UniqueFd fd_;
  Clock::time_point deadline_;
  std::function<bool()> cancelled_;
  bool ended_ = false;
  std::atomic<bool> admitted_ = false;
};

}  // namespace ptop
