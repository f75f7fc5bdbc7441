#include "daemon/privilege/event_helper.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <vector>

#include "base/files.h"
#include "daemon/privilege/capabilities.h"
#include "daemon/privilege/open_policy.h"

namespace ptop {
namespace {

constexpr size_t kMaxPassedFds = 2;

// One datagram of a fixed size, with descriptors.
class FdMessage {
 public:
  FdMessage(void* data, size_t size) : part_{data, size} {}

  bool Send(int socket, std::span<const int> fds) {
    header_.msg_controllen = fds.empty() ? 0 : CMSG_SPACE(fds.size_bytes());
    if (cmsghdr* control = CMSG_FIRSTHDR(&header_)) {
      control->cmsg_level = SOL_SOCKET;
      control->cmsg_type = SCM_RIGHTS;
      control->cmsg_len = CMSG_LEN(fds.size_bytes());
      std::memcpy(CMSG_DATA(control), fds.data(), fds.size_bytes());
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header_, MSG_NOSIGNAL)) > 0;
  }

  // False at the end, and for a datagram of another size.
  bool Receive(int socket, std::vector<UniqueFd>& fds) {
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &header_, MSG_CMSG_CLOEXEC));
    if (size <= 0) return false;
    if (const cmsghdr* control = CMSG_FIRSTHDR(&header_); control && control->cmsg_type == SCM_RIGHTS) {
      std::array<int, kMaxPassedFds> numbers{};
      const size_t count = std::min((control->cmsg_len - CMSG_LEN(0)) / sizeof(int), numbers.size());
      std::memcpy(numbers.data(), CMSG_DATA(control), count * sizeof(int));
      for (const int number : std::span(numbers).first(count)) fds.emplace_back(number);
    }
    return static_cast<size_t>(size) == part_.iov_len && (header_.msg_flags & MSG_TRUNC) == 0;
  }

 private:
  iovec part_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxPassedFds * sizeof(int))> control_{};
  msghdr header_{
      .msg_iov = &part_, .msg_iovlen = 1, .msg_control = control_.data(), .msg_controllen = control_.size()};
};

// The numbers in a request only say which descriptors came with it; they never name one of the helper's own.
int OpenForDaemon(OpenRequest request, const std::vector<UniqueFd>& passed) {
  size_t used = 0;
  for (int* fd : {&request.group_fd, &request.cgroup_fd}) {
    if (*fd >= 0 && used == passed.size()) return -EBADF;
    *fd = *fd >= 0 ? passed[used++].get() : -1;
  }
  return MayOpen(request) ? OpenEventDirectly(request) : -EPERM;
}

[[noreturn]] void RunEventHelper(int socket) {
  prctl(PR_SET_NAME, "ptop-helper");
  // A terminal and systemd signal both processes, and the daemon may need this one until it ends.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) signal(number, SIG_IGN);
  for (const int fd : NumberedEntries("/proc/self/fd")) {
    if (fd != socket) close(fd);
  }
  if (!KeepOnlyCapabilities({CAP_SYS_ADMIN, CAP_PERFMON}).ok()) _exit(1);
  while (true) {
    OpenRequest request;
    std::vector<UniqueFd> passed;
    if (!FdMessage(&request, sizeof request).Receive(socket, passed)) _exit(0);
    int result = OpenForDaemon(request, passed);
    const UniqueFd event(result);
    if (!FdMessage(&result, sizeof result).Send(socket, std::span(&result, event.valid() ? 1 : 0))) _exit(0);
  }
}

}  // namespace

StatusOr<std::unique_ptr<EventHelper>> EventHelper::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Failure("cannot make a socket for the helper: {}", ErrnoText(errno));
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return Failure("cannot start the helper: {}", ErrnoText(errno));
  if (pid == 0) RunEventHelper(theirs.get());
  return std::unique_ptr<EventHelper>(new EventHelper(std::move(ours), pid));
}

EventHelper::~EventHelper() {
  socket_.Reset();
  waitpid(pid_, nullptr, 0);
}

int EventHelper::Open(const OpenRequest& request) {
  std::vector<int> lent;
  for (const int fd : {request.group_fd, request.cgroup_fd}) {
    if (fd >= 0) lent.push_back(fd);
  }
  OpenRequest copy = request;
  int result = 0;
  std::vector<UniqueFd> received;
  const std::lock_guard lock(mutex_);
  if (!FdMessage(&copy, sizeof copy).Send(fd(), lent)) return -errno;
  if (!FdMessage(&result, sizeof result).Receive(fd(), received)) return -EPIPE;
  if (result < 0) return result;
  return received.empty() ? -EMFILE : received[0].Release();
}

StatusOr<std::unique_ptr<EventHelper>> SeparatePrivilege() {
  ASSIGN_OR_RETURN(std::unique_ptr<EventHelper> helper, EventHelper::Start());
  // The unit grants the first five. The rest let root use a state directory and a socket anywhere, -r, and
  // any port.
  RETURN_IF_ERROR(
      KeepOnlyCapabilities({CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_CHECKPOINT_RESTORE, CAP_SYSLOG,
                            CAP_IPC_LOCK, CAP_DAC_OVERRIDE, CAP_CHOWN, CAP_SYS_NICE, CAP_NET_BIND_SERVICE}));
  // A core would hold other programs' stacks, and the secrets.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  return helper;
}

}  // namespace ptop
