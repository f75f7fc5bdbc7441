#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace ptop {

inline constexpr char kDefaultSocketPath[] = "/run/ptop/ptop.sock";

// Who may see profiles: root, the daemon's user, and the members of one group.
struct Access {
  // For this process and the group `ptop`, if there is one.
  static Access Default();

  // By the credentials that the peer had when it connected.
  bool Admits(int socket) const;

  uid_t user = 0;
  std::optional<gid_t> group;
};

// A listening socket. One that it made itself is removed when this goes away.
class UnixListener {
 public:
  // Replaces the socket of a daemon that is gone, and nothing else.
  static StatusOr<std::unique_ptr<UnixListener>> Listen(const std::string& path, const Access& access);
  explicit UnixListener(UniqueFd inherited) : fd_(std::move(inherited)) {}
  ~UnixListener();

  int fd() const { return fd_.get(); }

 private:
  UniqueFd fd_;
  std::string own_path_;
};

// An Unavailable error if no daemon is there.
StatusOr<UniqueFd> ConnectToDaemon(const std::string& path);

}  // namespace ptop
