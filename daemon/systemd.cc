#include "daemon/systemd.h"

#include <spdlog/sinks/systemd_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <cstdlib>

#include "base/safe_text.h"

namespace ptop::systemd {

void LogToJournal() {
  const char* stream = getenv("JOURNAL_STREAM");
  struct stat file {};
  if (!stream || fstat(STDERR_FILENO, &file) != 0 || stream != fmt::format("{}:{}", file.st_dev, file.st_ino))
    return;
  spdlog::default_logger()->sinks() = {std::make_shared<spdlog::sinks::systemd_sink_mt>()};
}

UniqueFd TakeSocket() {
  const bool passed =
      sd_listen_fds(1) >= 1 && sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, nullptr, 0) > 0;
  return UniqueFd(passed ? SD_LISTEN_FDS_START : -1);
}

void SayReady() { sd_notify(0, "READY=1"); }
void SayReloading() { sd_notify(0, "RELOADING=1"); }
void SayStopping() { sd_notify(0, "STOPPING=1"); }
void SayAlive() { sd_notify(0, "WATCHDOG=1"); }
void SayStatus(const std::string& text) { sd_notify(0, ("STATUS=" + SafeText(text)).c_str()); }

}  // namespace ptop::systemd
