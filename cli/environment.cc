#include "cli/environment.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace ptop {

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void ReserveStandardDescriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Results that go nowhere must still be an error.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

std::optional<Account> SudoCaller() {
  const std::optional<uid_t> user = ParseInteger<uid_t>(EnvironmentVariable("SUDO_UID"));
  const std::optional<gid_t> group = ParseInteger<gid_t>(EnvironmentVariable("SUDO_GID"));
  if (geteuid() != 0 || !user) return std::nullopt;
  return Account{*user, group.value_or(getegid())};
}

bool IsTrustedOwner(uid_t owner) {
  const std::optional<Account> caller = SudoCaller();
  return owner == 0 || owner == geteuid() || (caller && owner == caller->user);
}

bool HasKeyboard() {
  if (isatty(STDIN_FILENO)) return true;
  struct stat input {};
  if (fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode))) return false;
  // This holds only for the controlling terminal, and only in its foreground.
  return tcgetpgrp(STDOUT_FILENO) == getpgrp();
}

std::optional<size_t> TerminalHeight(int fd) {
  constexpr size_t kUsualHeight = 24;  // A serial line does not know its own.
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_row != 0 ? size.ws_row : kUsualHeight;
}

}  // namespace ptop
