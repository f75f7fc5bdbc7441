#include "ui/terminal/view_signals.h"

#include <sys/signalfd.h>

#include <array>

namespace ptop {
namespace {

constexpr int kWatchedSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
constexpr int kDeadlySignals[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGABRT, SIGSYS,    SIGTRAP, SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGPWR};

// A signal handler can reach nothing but static storage.
struct TerminalRescue {
  int fd = -1;
  termios modes{};
  std::array<char, 256> reset{};
  size_t reset_size = 0;
} terminal_rescue;

void RescueTerminalAndDie(int number) {
  [[maybe_unused]] const ssize_t written =
      write(terminal_rescue.fd, terminal_rescue.reset.data(), terminal_rescue.reset_size);
  tcsetattr(terminal_rescue.fd, TCSANOW, &terminal_rescue.modes);
  raise(number);
}

void LeaveToSignalFd(int /*number*/) {}

}  // namespace

ViewSignals::ViewSignals() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : kWatchedSignals) sigaddset(&watched, number);
  pthread_sigmask(SIG_BLOCK, &watched, &previous_mask_);
  for (const int number : kWatchedSignals) Handle(number, LeaveToSignalFd, 0);
  fd_.Reset(signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC));
}

ViewSignals::~ViewSignals() {
  // A hang-up brings several signals, and the first has been answered.
  while (Take() != Request::kNone) continue;
  for (const auto& [number, action] : previous_actions_) sigaction(number, &action, nullptr);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

void ViewSignals::Handle(int number, void (*handler)(int), int flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  struct sigaction previous {};
  sigaction(number, &action, &previous);
  previous_actions_.emplace_back(number, previous);
}

ViewSignals::Request ViewSignals::Take() {
  signalfd_siginfo signal{};
  if (read(fd_.get(), &signal, sizeof signal) != sizeof signal) return Request::kNone;
  if (signal.ssi_signo == SIGTSTP) return Request::kSuspend;
  return signal.ssi_signo == SIGCONT || signal.ssi_signo == SIGWINCH ? Request::kRepaint : Request::kQuit;
}

void ViewSignals::Suspend() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  // Unlike SIGSTOP, this does nothing where no shell could bring the process back.
  std::signal(SIGTSTP, SIG_DFL);
  raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::signal(SIGTSTP, LeaveToSignalFd);
}

void ViewSignals::RescueOnDeath(int terminal, const termios& modes, std::string_view reset) {
  terminal_rescue.fd = terminal;
  terminal_rescue.modes = modes;
  terminal_rescue.reset_size = reset.copy(terminal_rescue.reset.data(), terminal_rescue.reset.size());
  for (const int number : kDeadlySignals) {
    struct sigaction present {};
    sigaction(number, nullptr, &present);
    if (present.sa_handler == SIG_DFL) Handle(number, RescueTerminalAndDie, SA_RESETHAND);
  }
}

}  // namespace ptop
