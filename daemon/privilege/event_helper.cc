#include "daemon/privilege/event_helper.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/fd_message.h"
#include "base/files.h"
#include "daemon/privilege/capabilities.h"
#include "daemon/privilege/open_policy.h"

namespace ptop {
namespace {

// The numbers in a request only say which descriptors came with it; they never name one of the helper's own.
int OpenForDaemon(OpenRequest request, const std::array<UniqueFd, kMaxPassedFds>& passed) {
  size_t used = 0;
  for (int* fd : {&request.group_fd, &request.cgroup_fd}) {
    if (*fd >= 0 && !passed[used].valid()) return -EBADF;
    *fd = *fd >= 0 ? passed[used++].get() : -1;
  }
  return MayOpen(request) ? OpenEventDirectly(request) : -EPERM;
}

int AskCopierForDaemon(CopierProgram& copier, CopierRequest request,
                       const std::array<UniqueFd, kMaxPassedFds>& passed) {
  request.event_fd = passed[0].get();
  return copier.Serve(request);
}

}  // namespace

struct EventHelper::Request {
  // The answer to these is a descriptor.
  bool gives_descriptor() const { return is_for_copier == 0 || copier.gives_descriptor(); }

  uint64_t is_for_copier = 0;
  OpenRequest open;
  CopierRequest copier;
};

void EventHelper::Serve(int socket) {
  prctl(PR_SET_NAME, "ptop-helper");
  // A terminal and systemd signal both processes, and the daemon may need this one until it ends.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) signal(number, SIG_IGN);
  for (const int fd : NumberedEntries("/proc/self/fd")) {
    if (fd != socket) close(fd);
  }
  if (!KeepOnlyCapabilities({CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF}).ok()) _exit(1);
  CopierProgram copier;
  while (true) {
    Request request;
    std::array<UniqueFd, kMaxPassedFds> passed;
    if (!ReceiveWithFds(socket, BytesOfObject(request), passed)) _exit(0);
    const int result = request.is_for_copier != 0 ? AskCopierForDaemon(copier, request.copier, passed)
                                                  : OpenForDaemon(request.open, passed);
    const int fd = request.gives_descriptor() ? result : -1;
    const UniqueFd given(fd);
    if (!SendWithFds(socket, BytesOfObject(result), {&fd, 1})) _exit(0);
  }
}

StatusOr<std::unique_ptr<EventHelper>> EventHelper::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Failure("cannot make a socket for the helper: {}", ErrnoText(errno));
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return Failure("cannot start the helper: {}", ErrnoText(errno));
  if (pid == 0) Serve(theirs.get());
  return std::unique_ptr<EventHelper>(new EventHelper(std::move(ours), pid));
}

EventHelper::~EventHelper() {
  socket_.Reset();
  waitpid(pid_, nullptr, 0);
}

int EventHelper::Open(const OpenRequest& request) {
  return Ask({.open = request}, {request.group_fd, request.cgroup_fd});
}

int EventHelper::AskCopier(const CopierRequest& request) {
  return Ask({.is_for_copier = 1, .copier = request}, {request.event_fd, -1});
}

int EventHelper::Ask(const Request& request, std::array<int, 2> fds) {
  int result = 0;
  UniqueFd event;
  const std::lock_guard lock(mutex_);
  if (!SendWithFds(fd(), BytesOfObject(request), fds)) return -errno;
  if (!ReceiveWithFds(fd(), BytesOfObject(result), {&event, 1})) return -EPIPE;
  if (result < 0 || !request.gives_descriptor()) return result;
  return event.valid() ? event.Release() : -EMFILE;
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
