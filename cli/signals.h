#pragma once

#include <csignal>
#include <cstdint>
#include <list>

#include "base/unique_fd.h"

namespace ptop {

// Makes a write to a closed pipe, or past the file size limit, an error and not the end of ptop.
// Programs that ptop starts are not affected.
void SurviveClosedPipes();

// Handles a signal for as long as it lives.
class ScopedSignalHandler {
 public:
  ScopedSignalHandler(int signal, void (*handler)(int));
  ScopedSignalHandler(const ScopedSignalHandler&) = delete;
  ~ScopedSignalHandler();

 private:
  int signal_;
  struct sigaction previous_ {};
};

// While it lives, SIGINT, SIGTERM and SIGHUP only ask for an end, so that the report is still written.
// Another SIGINT or SIGTERM, a while later, ends ptop at once. One at a time.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();

  // Readable once one has come.
  int fd() const { return fd_.get(); }
  bool received() const;

 private:
  UniqueFd fd_;
  std::list<ScopedSignalHandler> handlers_;
};

// While it lives, a stop signal only asks to cut one step short, even if an earlier one has ended sampling.
// Once one has come, another, a while later, ends ptop at once.
class SkipSignals {
 public:
  SkipSignals();
  ~SkipSignals();

  bool received() const;

 private:
  uint32_t earlier_signal_second_;
  std::list<ScopedSignalHandler> handlers_;
};

// Whether SIGTERM or SIGHUP has come. Who sends those does not wait long, or is gone.
bool IsBeingTerminated();

}  // namespace ptop
