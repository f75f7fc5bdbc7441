#include "cli/signals.h"

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>

#include "base/clock.h"

namespace ptop {
namespace {

// sudo and timeout deliver one signal twice, so a repeat counts only after this.
constexpr uint32_t kRepeatedInterruptSeconds = 2;

// A handler can reach nothing else.
std::atomic<int> stop_signal_fd = -1;
std::atomic<uint32_t> first_stop_signal_second = 0;
std::atomic<bool> termination_asked = false;

void OnStopSignal(int signal) {
  const int saved_errno = errno;
  const auto now = static_cast<uint32_t>(NowNanos() / kNanosPerSecond) + 1;
  uint32_t first = 0;
  if (!first_stop_signal_second.compare_exchange_strong(first, now) && signal != SIGHUP &&
      now - first >= kRepeatedInterruptSeconds) {
    std::signal(signal, SIG_DFL);
    raise(signal);
  }
  if (signal != SIGINT) termination_asked = true;
  eventfd_write(stop_signal_fd, 1);
  errno = saved_errno;
}

bool IsIgnoredSignal(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

void HandleStopSignals(std::list<ScopedSignalHandler>& handlers) {
  handlers.emplace_back(SIGINT, OnStopSignal);
  handlers.emplace_back(SIGTERM, OnStopSignal);
  if (!IsIgnoredSignal(SIGHUP)) handlers.emplace_back(SIGHUP, OnStopSignal);  // Not under nohup.
}

}  // namespace

void SurviveClosedPipes() {
  // Unlike SIG_IGN, a handler does not outlast exec.
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (!IsIgnoredSignal(signal)) std::signal(signal, [](int) {});
  }
}

ScopedSignalHandler::ScopedSignalHandler(int signal, void (*handler)(int)) : signal_(signal) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, &previous_);
}

ScopedSignalHandler::~ScopedSignalHandler() { sigaction(signal_, &previous_, nullptr); }

StopSignals::StopSignals() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  stop_signal_fd = fd_.get();
  first_stop_signal_second = 0;
  HandleStopSignals(handlers_);
}

StopSignals::~StopSignals() { stop_signal_fd = -1; }

bool StopSignals::received() const { return first_stop_signal_second != 0; }

SkipSignals::SkipSignals() : earlier_signal_second_(first_stop_signal_second.exchange(0)) {
  HandleStopSignals(handlers_);
}

SkipSignals::~SkipSignals() {
  // The same signal may come twice, and must not end ptop while it writes.
  static std::list<ScopedSignalHandler> kept;
  if (uint32_t none = 0; !first_stop_signal_second.compare_exchange_strong(none, earlier_signal_second_))
    kept.splice(kept.end(), handlers_);
}

bool SkipSignals::received() const { return first_stop_signal_second != 0; }

bool IsBeingTerminated() { return termination_asked; }

}  // namespace ptop
