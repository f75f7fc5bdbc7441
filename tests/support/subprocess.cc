#include "tests/support/subprocess.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "base/files.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

UniqueFd CaptureFile() {
  UniqueFd file(memfd_create("capture", MFD_CLOEXEC));
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string Captured(const UniqueFd& file) {
  return ReadFile(fmt::format("/proc/self/fd/{}", file.get())).value();
}

// A guest has only busybox. There, and only there, a test that runs another tool ends as skipped.
void SkipInGuest(const std::string& reason) {
  if (std::getenv("PTOP_IN_GUEST") == nullptr) return;
  [&] { GTEST_SKIP() << reason; }();
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, reason.c_str()});
}

}  // namespace

Subprocess::Subprocess(const std::vector<std::string>& command, const std::string& directory)
    : out_(CaptureFile()), err_(CaptureFile()), runs_ptop_(command[0] == PtopPath()) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_.get(), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all_signals;
  sigfillset(&all_signals);
  posix_spawnattr_setsigdefault(&attributes, &all_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&pid_, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) SkipInGuest(command[0] + " is not installed");
  if (error != 0) throw std::runtime_error("cannot run " + command[0] + ": " + ErrnoText(error));
}

Subprocess::~Subprocess() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Subprocess::out() const { return Captured(out_); }
std::string Subprocess::err() const { return Captured(err_); }

Outcome Subprocess::Wait() {
  // Until it is reaped the child keeps its id, so the signal cannot reach a stranger's group.
  siginfo_t ending{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &ending, WEXITED | WNOWAIT));
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  reaped_ = true;
  if (ending.si_status == 127 && !runs_ptop_) SkipInGuest(err());
  return {.status = ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128), .out = out(), .err = err()};
}

Outcome RunCommand(const std::vector<std::string>& command, const std::string& directory) {
  return Subprocess(command, directory).Wait();
}

Outcome RunShell(const std::string& script, const std::string& directory) {
  return RunCommand({"sh", "-c", script}, directory);
}

Outcome RunPtop(std::vector<std::string> arguments, const std::string& directory) {
  arguments.insert(arguments.begin(), PtopPath());
  return RunCommand(arguments, directory);
}

bool Eventually(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

bool HasTool(const std::string& name) { return RunShell("command -v " + name).status == 0; }

}  // namespace ptop
