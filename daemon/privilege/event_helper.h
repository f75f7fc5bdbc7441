#pragma once

#include <sys/types.h>

#include <array>
#include <memory>
#include <mutex>

#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/plan/event_opener.h"
#include "collector/runtimes/copy/copier_program.h"

namespace ptop {

// A child process that keeps the capability to open perf events and load BPF, and does nothing else, so that
// the daemon can give it up. It ends when the daemon does. Any thread may ask it.
class EventHelper {
 public:
  // Forks, so call it while there is one thread.
  static StatusOr<std::unique_ptr<EventHelper>> Start();
  ~EventHelper();

  // An EventOpener. What MayOpen refuses gives EPERM.
  int Open(const OpenRequest& request);
  // A CopierPort. The helper loads the program that is built into ptop, and takes no other.
  int AskCopier(const CopierRequest& request);
  // Hangs up if the helper dies.
  int fd() const { return socket_.get(); }

 private:
  EventHelper(UniqueFd socket, pid_t pid) : socket_(std::move(socket)), pid_(pid) {}

  struct Request;
  [[noreturn]] static void Serve(int socket);
  int Ask(const Request& request, std::array<int, 2> fds);

  UniqueFd socket_;
  const pid_t pid_;
  std::mutex mutex_;
};

// Starts the helper, and leaves this process only what it needs to read other users' programs.
StatusOr<std::unique_ptr<EventHelper>> SeparatePrivilege();

}  // namespace ptop
