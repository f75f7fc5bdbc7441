#include "collector/target/launched_command.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/clock.h"
#include "collector/target/process_tree.h"

namespace ptop {
namespace {

constexpr uint64_t kCommandPatienceNanos = 2 * kNanosPerSecond;

// Between fork and exec, so only what is safe in a signal handler.
[[noreturn]] void BecomeCommand(char* const* arguments, int input, int output, int channel) {
  // The C library would refuse the two signals that it keeps for itself, and posix_spawn leaves those
  // ignored.
  const std::array<uint64_t, 8> default_action{};
  for (int number = 1; number < NSIG; ++number)
    syscall(SYS_rt_sigaction, number, &default_action, nullptr, NSIG / 8);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (input >= 0) dup2(input, STDIN_FILENO);
  if (output >= 0) dup2(output, STDOUT_FILENO);
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
    execvp(arguments[0], arguments);
    const int error = errno;
    send(channel, &error, sizeof error, MSG_NOSIGNAL);
  }
  _exit(127);
}

Status ExplainExecError(const std::string& program, int error) {
  const bool is_path = program.find('/') != std::string::npos;
  if (error == ENOENT && !is_path) {
    const bool here = access(program.c_str(), X_OK) == 0;
    return Failure("cannot run {}: no such command in PATH{}", program,
                   here ? "; did you mean ./" + program + "?" : "");
  }
  if (error == ENOENT && access(program.c_str(), F_OK) == 0) {
    return Failure("cannot run {}: its interpreter or loader is missing", program);
  }
  return Failure("cannot run {}: {}{}", program, ErrnoText(error),
                 error == EACCES ? "; it must be a file that you may execute (chmod +x)" : "");
}

}  // namespace

StatusOr<std::unique_ptr<LaunchedCommand>> LaunchedCommand::Fork(std::vector<std::string> words, int input,
                                                                 int output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  // If our parent left this ignored, the kernel would discard the exit status.
  struct sigaction on_child {};
  if (sigaction(SIGCHLD, nullptr, &on_child) == 0 && on_child.sa_handler == SIG_IGN) signal(SIGCHLD, SIG_DFL);

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return Failure("cannot start {}: {}", words[0], ErrnoText(errno));
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return Failure("cannot start {}: {}", words[0], ErrnoText(errno));
  if (pid == 0) {
    ours.Reset();
    BecomeCommand(arguments.data(), input, output, theirs.get());
  }
  return std::unique_ptr<LaunchedCommand>(new LaunchedCommand(words[0], pid, std::move(ours)));
}

Status LaunchedCommand::Run() {
  const UniqueFd channel = std::move(channel_);
  send(channel.get(), "", 1, MSG_NOSIGNAL);
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(channel.get(), &error, sizeof error)) <= 0) return OkStatus();
  return ExplainExecError(program_, error);
}

bool LaunchedCommand::Reap(int flags) {
  int status = 0;
  if (status_ || TEMP_FAILURE_RETRY(waitpid(pid_, &status, flags)) == 0) return status_.has_value();
  status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return true;
}

int LaunchedCommand::End() {
  if (!Reap(WNOHANG)) {
    // It shares our process group, so that it can read the terminal and gets Ctrl-C.
    EndProcessTree(pid_, kCommandPatienceNanos);
    Reap(0);
  }
  return status_.value_or(0);
}

}  // namespace ptop
