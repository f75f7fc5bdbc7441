#pragma once

#include <termios.h>

#include <csignal>
#include <string_view>
#include <utility>
#include <vector>

#include "base/unique_fd.h"

namespace ptop {

// Takes over the signals that concern a full-screen view, and gives them back as they were. It must be made
// before ncurses starts, which then installs no handlers of its own. Main thread only; one at a time.
class ViewSignals {
 public:
  enum class Request { kNone, kQuit, kSuspend, kRepaint };

  ViewSignals();
  ViewSignals(const ViewSignals&) = delete;
  ~ViewSignals();

  // Readable while Take has something.
  int fd() const { return fd_.get(); }
  Request Take();
  // Stops the process as Ctrl-Z does, and returns when it goes on.
  void Suspend();
  // A signal that kills the process first writes `reset` to the terminal and gives it these modes.
  void RescueOnDeath(int terminal, const termios& modes, std::string_view reset);

 private:
  void Handle(int number, void (*handler)(int), int flags);

  sigset_t previous_mask_{};
  std::vector<std::pair<int, struct sigaction>> previous_actions_;
  UniqueFd fd_;
};

}  // namespace ptop
