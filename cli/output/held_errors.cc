#include "cli/output/held_errors.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "base/log.h"
#include "base/plural.h"
#include "cli/environment.h"

namespace ptop {
namespace {

constexpr uint64_t kHeldFileLimit = uint64_t{256} << 20;
constexpr size_t kHeldBlockSize = size_t{64} << 10;

UniqueFd NamelessFile() {
  // /tmp comes last because it is often in memory.
  for (const std::string& directory :
       {EnvironmentVariable("TMPDIR"), std::string("/var/tmp"), std::string("/tmp")}) {
    if (directory.empty()) continue;
    std::string path = directory + "/ptop-XXXXXX";
    UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
    if (file.valid() && unlink(path.c_str()) == 0) return file;
  }
  return {};
}

}  // namespace

HeldErrors::HeldErrors() {
  // A pipe, because a program that opens /dev/stderr would empty a file.
  std::array<int, 2> ends{};
  if (!isatty(STDERR_FILENO) || pipe2(ends.data(), O_CLOEXEC) != 0) return;
  pipe_.Reset(ends[0]);
  const UniqueFd write_end(ends[1]);
  terminal_.Reset(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  stop_.Reset(eventfd(0, EFD_CLOEXEC));
  if (!terminal_.valid() || !stop_.valid()) return;
  dup2(write_end.get(), STDERR_FILENO);
  thread_ = std::thread(&HeldErrors::Collect, this);
}

HeldErrors::~HeldErrors() {
  if (!thread_.joinable()) return;
  dup2(terminal_.get(), STDERR_FILENO);
  eventfd_write(stop_.get(), 1);
  thread_.join();
  Replay();
}

void HeldErrors::Collect() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (bool last = false; !last;) {
    std::array<pollfd, 2> ready = {{{pipe_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
    if (poll(ready.data(), ready.size(), -1) < 0) continue;
    // The end of the pipe is not waited for: a command may leave behind a child that holds it.
    last = ready[1].revents != 0;
    int waiting = 0;
    if (ioctl(pipe_.get(), FIONREAD, &waiting) != 0 || waiting <= 0) continue;
    std::string bytes(waiting, '\0');
    const ssize_t count = read(pipe_.get(), bytes.data(), bytes.size());
    if (count > 0) Keep({bytes.data(), static_cast<size_t>(count)});
  }
}

void HeldErrors::Keep(std::string_view bytes) {
  if (tail_.empty() && filed_bytes_ + bytes.size() <= kHeldFileLimit) {
    if (!file_.valid()) file_ = NamelessFile();
    if (WriteAll(file_.get(), bytes).ok()) {
      filed_bytes_ += bytes.size();
      return;
    }
  }
  tail_ += bytes;
  const size_t excess = tail_.size() - std::min(tail_.size(), kHeldBlockSize);
  skipped_bytes_ += excess;
  tail_.erase(0, excess);
}

void HeldErrors::Replay() {
  std::string block(kHeldBlockSize, '\0');
  for (uint64_t offset = 0; offset < filed_bytes_;) {
    const size_t wanted = std::min<uint64_t>(block.size(), filed_bytes_ - offset);
    const ssize_t count = pread(file_.get(), block.data(), wanted, static_cast<off_t>(offset));
    if (count <= 0 || !WriteAll(STDERR_FILENO, {block.data(), static_cast<size_t>(count)}).ok()) return;
    offset += count;
  }
  WriteAll(STDERR_FILENO, tail_).IgnoreError();
  if (skipped_bytes_ == 0) return;
  Log(LogLevel::kWarning, "there was no room for {} of the command's output; 2>FILE keeps all of it",
      Quantity(skipped_bytes_, "byte"));
}

}  // namespace ptop
