#include "symbols/files/file_agent.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/fd_message.h"
#include "base/files.h"

namespace ptop {
namespace {

constexpr int kAgentIdleMillis = 10'000;

bool AgentSocketReady(int socket, int millis) {
  pollfd wanted{.fd = socket, .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&wanted, 1, millis)) > 0;
}

[[noreturn]] void ServeFileRequests(int socket, std::byte* buffer) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "ptop-files");
  dup2(socket, 0);
  closefrom(1);
  while (AgentSocketReady(0, kAgentIdleMillis)) {
    FileRequest request;
    UniqueFd fd;
    UniqueFd found;
    if (!ReceiveWithFds(0, BytesOfObject(request), {&fd, 1})) break;
    const FileReply reply = PerformFileRequest(fd.get(), request, buffer, found);
    if (!SendWithFds(0, BytesOfObject(reply), std::array{found.get()})) break;
  }
  _exit(0);
}

}  // namespace

std::unique_ptr<FileAgent> FileAgent::Start() {
  std::unique_ptr<FileAgent> agent(new FileAgent);
  agent->buffer_ = SparseMemory::SharedWithChildren(kBufferBytes);
  std::array<int, 2> ends{};
  if (!agent->buffer_.data() || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return nullptr;
  agent->socket_.Reset(ends[0]);
  const UniqueFd far_end(ends[1]);
  // The child must never run ptop's signal handlers.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  agent->pid_ = fork();
  if (agent->pid_ == 0) ServeFileRequests(far_end.get(), agent->buffer_.data());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (agent->pid_ < 0) return nullptr;
  return agent;
}

FileAgent::~FileAgent() {
  if (pid_ <= 0) return;
  const bool stuck = busy_ && !HasFinished();
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, stuck ? WNOHANG : 0));
}

FileAgent::Outcome FileAgent::Ask(int fd, const FileRequest& request, std::chrono::milliseconds patience,
                                  FileReply& reply, UniqueFd& found) {
  constexpr int kMostExtensions = 20;
  if (!SendWithFds(socket_.get(), BytesOfObject(request), {&fd, 1})) return Outcome::kGone;
  busy_ = true;
  for (int extensions = 0; !AgentSocketReady(socket_.get(), static_cast<int>(patience.count()));
       ++extensions) {
    if ((extensions == kMostExtensions || !IsRunnable()) && !HasFinished()) return Outcome::kLate;
  }
  busy_ = false;
  found.Reset();
  if (!ReceiveWithFds(socket_.get(), BytesOfObject(reply), {&found, 1})) return Outcome::kGone;
  // The kernel drops a descriptor for which the receiver has no room.
  if (request.kind == FileRequest::Kind::kLookUp && reply.error == 0 && !found.valid()) reply.error = EMFILE;
  return Outcome::kAnswered;
}

bool FileAgent::HasFinished() const { return AgentSocketReady(socket_.get(), 0); }

bool FileAgent::IsRunnable() const {
  const StatusOr<std::string> status = ReadFile(fmt::format("/proc/{}/stat", pid_));
  return status.ok() && status->find(") R ") != std::string::npos;
}

}  // namespace ptop
