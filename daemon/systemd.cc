#include "daemon/systemd.h"

#include <fcntl.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "base/files.h"
#include "base/safe_text.h"
#include "base/text.h"

namespace ptop::systemd {
namespace {

constexpr int kFirstPassedFd = 3;

// The journal takes a line's level from its first characters.
class JournalSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    static constexpr std::array kPriorities = {LOG_DEBUG,   LOG_DEBUG, LOG_INFO,
                                               LOG_WARNING, LOG_ERR,   LOG_CRIT};
    WriteAll(STDERR_FILENO, fmt::format("<{}>{}\n", kPriorities.at(message.level), message.payload))
        .IgnoreError();
  }
  void flush_() override {}
};

// sd_notify(3) describes the protocol: one datagram to the socket that the variable names.
void NotifyManager(const std::string& state) {
  const char* variable = getenv("NOTIFY_SOCKET");
  const std::string_view path = variable ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.front() == '@') address.sun_path[0] = '\0';  // An abstract name.
  const UniqueFd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(fd.get(), state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

int TakeNumberFromEnvironment(const char* variable) {
  const char* text = getenv(variable);
  const int number = text ? ParseInteger<int>(text).value_or(0) : 0;
  unsetenv(variable);
  return number;
}

bool HasSocketOption(int fd, int option, int wanted) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}

}  // namespace

void LogToJournal() {
  const char* stream = getenv("JOURNAL_STREAM");
  struct stat file {};
  if (!stream || fstat(STDERR_FILENO, &file) != 0 || stream != fmt::format("{}:{}", file.st_dev, file.st_ino))
    return;
  spdlog::default_logger()->sinks() = {std::make_shared<JournalSink>()};
}

UniqueFd TakeSocket() {
  // A process inherits these from an ancestor that was activated, so the pid says whom they are for.
  const int addressee = TakeNumberFromEnvironment("LISTEN_PID");
  const int count = TakeNumberFromEnvironment("LISTEN_FDS");
  if (addressee != getpid() || count < 1 || !HasSocketOption(kFirstPassedFd, SO_DOMAIN, AF_UNIX) ||
      !HasSocketOption(kFirstPassedFd, SO_TYPE, SOCK_STREAM) ||
      !HasSocketOption(kFirstPassedFd, SO_ACCEPTCONN, 1))
    return {};
  fcntl(kFirstPassedFd, F_SETFD, FD_CLOEXEC);
  return UniqueFd(kFirstPassedFd);
}

void SayReady() { NotifyManager("READY=1"); }
void SayReloading() { NotifyManager("RELOADING=1"); }
void SayStopping() { NotifyManager("STOPPING=1"); }
void SayAlive() { NotifyManager("WATCHDOG=1"); }
void SayStatus(const std::string& text) { NotifyManager("STATUS=" + SafeText(text)); }

}  // namespace ptop::systemd
