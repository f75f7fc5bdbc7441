#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>

#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/plan/event_opener.h"

namespace ptop {

// A child process that keeps the capability to open perf events and does nothing else, so that the daemon can
// give it up. It ends when the daemon does. Any thread may call Open.
class EventHelper {
 public:
  // Forks, so call it while there is one thread.
  static StatusOr<std::unique_ptr<EventHelper>> Start();
  ~EventHelper();

  // An EventOpener. What MayOpen refuses gives EPERM.
  int Open(const OpenRequest& request);
  // Hangs up if the helper dies.
  int fd() const { return socket_.get(); }

 private:
  EventHelper(UniqueFd socket, pid_t pid) : socket_(std::move(socket)), pid_(pid) {}

  UniqueFd socket_;
  const pid_t pid_;
  std::mutex mutex_;
};

// Starts the helper, and leaves this process only what it needs to read other users' programs.
StatusOr<std::unique_ptr<EventHelper>> SeparatePrivilege();

}  // namespace ptop
