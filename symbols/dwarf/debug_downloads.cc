#include "symbols/dwarf/debug_downloads.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/log.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "symbols/binary_files.h"
#include "symbols/dwarf/debuginfod_client.h"

namespace ptop {
namespace {

constexpr size_t kMostWaitingDownloads = 4096;
constexpr size_t kMostRememberedDownloads = 65536;
// As long as the cache remembers by default that a server lacks a file.
constexpr uint64_t kDownloadRetryNanos = 600 * kNanosPerSecond;
constexpr uint64_t kNeverAskAgain = UINT64_MAX;

}  // namespace

class DebugDownloads::Worker {
 public:
  ~Worker() {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    thread_.join();
  }

  void Want(const std::string& build_id, const std::string& module_name, uint64_t samples) {
    if (build_id.empty() || build_id.find_first_not_of("0123456789abcdef") != std::string::npos) return;
    const std::lock_guard lock(mutex_);
    const auto asked = ask_again_at_.find(build_id);
    if (asked != ask_again_at_.end() && NowNanos() < asked->second) return;
    if (waiting_.size() >= kMostWaitingDownloads && !waiting_.contains(build_id)) return;
    Wish& wish = waiting_[build_id];
    wish = {module_name, std::max(wish.samples, samples)};
    if (!thread_.joinable()) thread_ = std::thread([this] { Run(); });
    wake_.notify_all();
  }

  std::vector<Download> TakeFinished() {
    const std::lock_guard lock(mutex_);
    // Their binaries now want nothing, until they are closed and opened again. The cache serves then.
    for (const std::string& build_id : std::exchange(complete_, {})) ask_again_at_.erase(build_id);
    return std::exchange(finished_, {});
  }

  bool busy() const {
    const std::lock_guard lock(mutex_);
    return current_ || !waiting_.empty();
  }

  std::string progress() const {
    const std::lock_guard lock(mutex_);
    if (!current_) return failure_;
    std::string line = "downloading debug info for " + SafeText(*current_);
    if (expected_ > 0) line += fmt::format(": {:.1f} of {:.1f} MB", received_ / 1e6, expected_ / 1e6);
    return waiting_.empty() ? line : line + fmt::format(" ({} more to go)", waiting_.size());
  }

 private:
  struct Wish {
    std::string module_name;
    uint64_t samples = 0;
  };

  // Waits for the hottest wish. Nothing when it is time to stop.
  std::optional<std::string> Next() {
    std::unique_lock lock(mutex_);
    current_.reset();
    wake_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return std::nullopt;
    auto wish =
        waiting_.extract(std::max_element(waiting_.begin(), waiting_.end(), [](const auto& a, const auto& b) {
          return a.second.samples < b.second.samples;
        }));
    if (ask_again_at_.size() >= kMostRememberedDownloads) ask_again_at_.clear();
    ask_again_at_[wish.key()] = kNeverAskAgain;
    current_ = wish.mapped().module_name;
    received_ = expected_ = 0;
    return wish.key();
  }

  void Run() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    DebuginfodClient client;
    while (const std::optional<std::string> build_id = Next()) Serve(client, *build_id);
  }

  void Serve(DebuginfodClient& client, const std::string& build_id) {
    Download download{build_id, Fetch(client, build_id)};
    const std::shared_ptr<const ElfFile> elf =
        download.file ? ElfFile::Open(download.file).value_or(nullptr) : nullptr;
    if (const auto link = elf ? SupplementLinkOf(*elf) : std::nullopt)
      download.supplement = Fetch(client, link->build_id);
    const std::lock_guard lock(mutex_);
    if (!elf) {
      ask_again_at_[build_id] = NowNanos() + kDownloadRetryNanos;
      return;
    }
    if (elf->build_id() == build_id && elf->Section(".debug_info")) complete_.push_back(build_id);
    finished_.push_back(std::move(download));
  }

  std::shared_ptr<TargetFile> Fetch(DebuginfodClient& client, const std::string& build_id) {
    const auto note_progress = [this](uint64_t received, uint64_t expected) {
      const std::lock_guard lock(mutex_);
      received_ = static_cast<double>(received);
      expected_ = static_cast<double>(expected);
    };
    const StatusOr<std::shared_ptr<TargetFile>> file =
        client.Fetch(build_id, {note_progress, [this] { return stopping_.load(); }});
    if (file.ok()) return *file;
    Log(LogLevel::kDebug, "debuginfod gave no file for {}: {}", build_id, MessageOf(file.status()));
    const std::lock_guard lock(mutex_);
    if (!absl::IsNotFound(file.status()) && !stopping_)
      failure_ = SafeText(fmt::format("no debug info for {}: {}", *current_, MessageOf(file.status())));
    return nullptr;
  }

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Wish> waiting_;
  std::map<std::string, uint64_t> ask_again_at_;
  std::optional<std::string> current_;  // The module's name.
  double received_ = 0;
  double expected_ = 0;
  std::vector<Download> finished_;
  std::vector<std::string> complete_;  // Those of them that are the right file, with DWARF.
  std::string failure_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

std::unique_ptr<DebugDownloads> DebugDownloads::FromEnvironment() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (!servers || Trim(servers).empty()) return nullptr;
  return std::unique_ptr<DebugDownloads>(new DebugDownloads);
}

DebugDownloads::DebugDownloads() : worker_(std::make_unique<Worker>()) {}
DebugDownloads::~DebugDownloads() = default;

void DebugDownloads::Want(const std::string& build_id, const std::string& module_name, uint64_t samples) {
  worker_->Want(build_id, module_name, samples);
}
std::vector<DebugDownloads::Download> DebugDownloads::TakeFinished() { return worker_->TakeFinished(); }
bool DebugDownloads::busy() const { return worker_->busy(); }
std::string DebugDownloads::progress() const { return worker_->progress(); }

}  // namespace ptop
