#include "daemon/socket/unix_socket.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/log.h"
#include "daemon/history/state_directory.h"

namespace ptop {
namespace {

StatusOr<sockaddr_un> UnixAddressOf(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return UsageError("a socket's path must have 1 to {} bytes, and '{}' has {}", sizeof address.sun_path - 1,
                      path, path.size());
  }
  path.copy(address.sun_path, path.size());
  return address;
}

UniqueFd NewUnixSocket() { return UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

// Zero, or errno.
int ConnectUnix(const UniqueFd& fd, const sockaddr_un& address) {
  return connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

Status RemoveStaleSocket(const sockaddr_un& address) {
  const char* path = address.sun_path;
  struct stat file {};
  if (lstat(path, &file) != 0) return OkStatus();
  if (!S_ISSOCK(file.st_mode)) return Failure("{} is there and is not a socket; give another --socket", path);
  if (ConnectUnix(NewUnixSocket(), address) != ECONNREFUSED) {
    return Failure("{} is in use; stop the daemon or ptop.socket that has it, or give another --socket",
                   path);
  }
  unlink(path);
  return OkStatus();
}

std::vector<gid_t> PeerGroups(int socket) {
  socklen_t size = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  return groups;
}

}  // namespace

Access Access::Default() {
  const struct group* entry = getgrnam("ptop");
  return {geteuid(), entry ? std::optional(entry->gr_gid) : std::nullopt};
}

bool Access::Admits(int socket) const {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  if (peer.uid == 0 || peer.uid == user) return true;
  if (!group) return false;
  const std::vector<gid_t> groups = PeerGroups(socket);
  return peer.gid == *group || std::find(groups.begin(), groups.end(), *group) != groups.end();
}

StatusOr<std::unique_ptr<UnixListener>> UnixListener::Listen(const std::string& path, const Access& access) {
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixAddressOf(path));
  if (const size_t slash = path.rfind('/'); slash != std::string::npos && slash != 0) {
    const Status made = MakeDirectories(path.substr(0, slash), 0755);
    if (!made.ok()) return Failure("{}; give another --socket", MessageOf(made));
  }
  RETURN_IF_ERROR(RemoveStaleSocket(address));
  auto listener = std::make_unique<UnixListener>(NewUnixSocket());
  fchmod(listener->fd(), 0600);  // The file starts with the socket's mode.
  if (bind(listener->fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener->fd(), SOMAXCONN) != 0) {
    return Failure("cannot listen on {}: {}; give another --socket", path, ErrnoText(errno));
  }
  listener->own_path_ = path;
  if (access.group && (lchown(path.c_str(), -1, *access.group) != 0 ||
                       fchmodat(AT_FDCWD, path.c_str(), 0660, AT_SYMLINK_NOFOLLOW) != 0)) {
    Log(LogLevel::kWarning, "the group ptop cannot attach: cannot give it {}: {}", path, ErrnoText(errno));
  }
  return listener;
}

UnixListener::~UnixListener() {
  if (!own_path_.empty()) unlink(own_path_.c_str());
}

StatusOr<UniqueFd> ConnectToDaemon(const std::string& path) {
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixAddressOf(path));
  UniqueFd fd = NewUnixSocket();
  const int error = ConnectUnix(fd, address);
  if (error == 0) return fd;
  if (error == EACCES) {
    return Failure("cannot open {}: {}; use sudo, or join the group ptop and log in again", path,
                   ErrnoText(error));
  }
  return absl::UnavailableError(
      fmt::format("no ptop daemon answers at {}: {}; start one with `systemctl start ptop` or `ptop daemon`, "
                  "or give its --socket",
                  path, ErrnoText(error)));
}

}  // namespace ptop
