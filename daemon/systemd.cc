#include "daemon/systemd.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <array>
#include <cstdlib>
#include <mutex>

#include "base/files.h"
#include "base/loaded_library.h"
#include "base/log.h"
#include "base/safe_text.h"

namespace ptop::systemd {
namespace {

struct SystemdLibrary {
  // Null unless systemd has set that variable. Linked, the library would slow the start of every command.
  static const SystemdLibrary* IfSet(const char* variable) {
    if (!getenv(variable)) return nullptr;
    static const SystemdLibrary api;
    return api.library.status().ok() ? &api : nullptr;
  }

  SystemdLibrary() {
    if (!library.status().ok())
      Log(LogLevel::kError, "cannot talk to systemd; install libsystemd0 ({})", MessageOf(library.status()));
  }

  LoadedLibrary library{"libsystemd.so.0"};
  PTOP_LOADED_FUNCTION(library, sd_listen_fds);
  PTOP_LOADED_FUNCTION(library, sd_is_socket_unix);
  PTOP_LOADED_FUNCTION(library, sd_notify);
};

// The journal takes a line's level from its first characters.
class JournalSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    static constexpr std::array kPrefixes = {SD_DEBUG, SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR, SD_CRIT};
    WriteAll(STDERR_FILENO, fmt::format("{}{}\n", kPrefixes.at(message.level), message.payload))
        .IgnoreError();
  }
  void flush_() override {}
};

void NotifyManager(const std::string& state) {
  if (const SystemdLibrary* api = SystemdLibrary::IfSet("NOTIFY_SOCKET")) api->sd_notify(0, state.c_str());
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
  const SystemdLibrary* api = SystemdLibrary::IfSet("LISTEN_FDS");
  const bool passed = api && api->sd_listen_fds(1) >= 1 &&
                      api->sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, nullptr, 0) > 0;
  return UniqueFd(passed ? SD_LISTEN_FDS_START : -1);
}

void SayReady() { NotifyManager("READY=1"); }
void SayReloading() { NotifyManager("RELOADING=1"); }
void SayStopping() { NotifyManager("STOPPING=1"); }
void SayAlive() { NotifyManager("WATCHDOG=1"); }
void SayStatus(const std::string& text) { NotifyManager("STATUS=" + SafeText(text)); }

}  // namespace ptop::systemd
