#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "base/text.h"
#include "base/unique_fd.h"
#include "cli/environment.h"
#include "cli/output/output.h"
#include "cli/signals.h"

namespace ptop {
namespace {

constexpr std::string_view kClosedPipeMessage = "the output was closed";

Status WriteToStandardOutput(std::string_view bytes) {
  return WriteResults(STDOUT_FILENO, bytes, "standard output");
}

class DirectOutput : public Output {
 public:
  Status Write(std::string_view bytes) override { return WriteToStandardOutput(bytes); }
};

// If the pager cannot be run, cat prints the text instead. Ctrl-C is left to the pager.
std::string PagerScript() {
  const std::string chosen = EnvironmentVariable("PAGER");
  return fmt::format(
      "trap : INT; export LESS=\"${{LESS-FRSX}}\"\n{}\ncase $? in 126|127) cat;; esac",
      Trim(chosen).empty() ? "if command -v less >/dev/null; then less; else cat; fi" : "(eval \"$PAGER\")");
}

// Holds back at most a screen of text, to see whether it needs a pager.
class PagedOutput : public Output {
 public:
  explicit PagedOutput(size_t height) : height_(height) {}
  ~PagedOutput() override { Close().IgnoreError(); }

  Status Write(std::string_view bytes) override {
    if (decided_) return Pass(bytes);
    held_ += bytes;
    if (static_cast<size_t>(std::count(held_.begin(), held_.end(), '\n')) < height_) return OkStatus();
    decided_ = true;
    StartPager();
    return Pass(std::exchange(held_, {}));
  }

  Status Finish() override { return Close(); }

 private:
  Status Pass(std::string_view bytes) {
    return pipe_.valid() ? WriteResults(pipe_.get(), bytes, "the pager") : WriteToStandardOutput(bytes);
  }

  void StartPager() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    const UniqueFd read_end(ends[0]);
    UniqueFd write_end(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, read_end.get(), STDIN_FILENO);
    std::array<std::string, 3> words = {"/bin/sh", "-c", PagerScript()};
    const std::array<char*, 4> argv = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    if (posix_spawn(&pager_, argv[0], &actions, nullptr, argv.data(), environ) == 0) {
      pipe_ = std::move(write_end);
      no_interrupts_.emplace(SIGINT, SIG_IGN);
    }
    posix_spawn_file_actions_destroy(&actions);
  }

  Status Close() {
    if (!pipe_.valid()) return WriteToStandardOutput(std::exchange(held_, {}));
    pipe_.Reset();
    TEMP_FAILURE_RETRY(waitpid(pager_, nullptr, 0));
    no_interrupts_.reset();
    return OkStatus();
  }

  size_t height_;
  std::string held_;
  bool decided_ = false;
  UniqueFd pipe_;
  pid_t pager_ = -1;
  std::optional<ScopedSignalHandler> no_interrupts_;
};

}  // namespace

std::unique_ptr<Output> StandardOutput(bool paged) {
  const std::optional<size_t> height = TerminalHeight(STDOUT_FILENO);
  if (paged && height) return std::make_unique<PagedOutput>(*height);
  return std::make_unique<DirectOutput>();
}

StatusOr<int> PrintText(std::string_view text) {
  const std::unique_ptr<Output> output = StandardOutput(/*paged=*/true);
  RETURN_IF_ERROR(output->Write(text));
  RETURN_IF_ERROR(output->Finish());
  return 0;
}

Status WriteResults(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {  // Another program that shares the descriptor made it non-blocking.
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno == EPIPE) {
      return absl::CancelledError(std::string(kClosedPipeMessage));
    } else {
      return Failure("cannot write to {}: {}", name, ErrnoText(errno));
    }
  }
  return OkStatus();
}

bool IsClosedPipe(const Status& status) {
  return absl::IsCancelled(status) && MessageOf(status) == kClosedPipeMessage;
}

}  // namespace ptop
