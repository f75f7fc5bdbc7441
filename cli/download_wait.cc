#include "cli/download_wait.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "cli/progress_line.h"
#include "cli/signals.h"

namespace ptop {
namespace {

constexpr std::chrono::seconds kUsualDownloadWait(30);
constexpr std::chrono::seconds kDownloadWaitWhenTerminated(2);
// The cache, or a near server, answers before anything needs to be said.
constexpr std::chrono::milliseconds kSilentDownloadWait(500);

std::chrono::seconds LongestDownloadWait() {
  const char* const text = std::getenv("DEBUGINFOD_MAXTIME");
  const int seconds = ParseInteger<int>(Trim(text ? text : "")).value_or(kUsualDownloadWait.count());
  return seconds > 0 ? std::chrono::seconds(seconds) : std::chrono::weeks(1);
}

// False if it ended before the downloads did.
bool AwaitDownloadsFor(const DebugDownloads& downloads, std::chrono::steady_clock::duration& left) {
  const SkipSignals signals;
  ProgressLine line;
  const auto start = std::chrono::steady_clock::now(), deadline = start + left;
  bool announced = false;
  while (downloads.busy()) {
    const auto now = std::chrono::steady_clock::now();
    if (signals.received() || now >= deadline) {
      left = {};
      return false;
    }
    left = deadline - now;
    const auto seconds_left = std::chrono::ceil<std::chrono::seconds>(left).count();
    if (now - start >= kSilentDownloadWait && !std::exchange(announced, true))
      Log(LogLevel::kInfo, "waiting for debug files, {} s at most; Ctrl-C goes on without them",
          seconds_left);
    if (announced) line.Show(downloads.progress());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace

void AwaitDownloads(const DebugDownloads& downloads) {
  static std::chrono::steady_clock::duration left = LongestDownloadWait();
  if (IsBeingTerminated()) left = std::min<decltype(left)>(left, kDownloadWaitWhenTerminated);
  left = std::max<decltype(left)>(left, kSilentDownloadWait);
  if (AwaitDownloadsFor(downloads, left)) return;
  const std::string progress = downloads.progress();
  Log(LogLevel::kWarning,
      "stopped {}, so names may be missing; DEBUGINFOD_MAXTIME=SECONDS sets how long to wait",
      progress.empty() ? "waiting for debug files" : progress);
}

}  // namespace ptop
