#pragma once

#include <csignal>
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

}  // namespace ptop
