#include "symbols/dwarf/debug_downloads.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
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

// It becomes part of a path and of a URL.
bool IsHexadecimalId(const std::string& build_id) {
  return !build_id.empty() && build_id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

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

  void Want(const std::string& build_id, const std::string& module_name, double share) {
    if (!IsHexadecimalId(build_id)) return;
    const std::lock_guard lock(mutex_);
    const auto asked = ask_again_at_.find(build_id);
    if (asked != ask_again_at_.end() && NowNanos() < asked->second) return;
    if (waiting_.size() >= kMostWaitingDownloads && !waiting_.contains(build_id)) return;
    waiting_[build_id] = {module_name, share};
    WakeThread();
  }

  void WantIfCached(const std::string& build_id) {
    const std::lock_guard lock(mutex_);
    if (sought_in_cache_.size() >= kMostRememberedDownloads) sought_in_cache_.clear();
    if (!IsHexadecimalId(build_id) || !sought_in_cache_.insert(build_id).second) return;
    to_seek_in_cache_.push_back(build_id);
    WakeThread();
  }

  std::vector<Download> TakeFinished() {
    const std::lock_guard lock(mutex_);
    // These binaries do not ask again until they are closed and reopened, and then the cache has the file.
    for (const std::string& build_id : std::exchange(complete_, {})) {
      ask_again_at_.erase(build_id);
      sought_in_cache_.erase(build_id);
    }
    return std::exchange(finished_, {});
  }

  bool busy() const {
    const std::lock_guard lock(mutex_);
    return current_ || has_work();
  }

  std::string progress() const {
    const std::lock_guard lock(mutex_);
    if (!current_ || current_->cache_only) return "";
    std::string line = "downloading debug info for " + SafeText(current_->module_name);
    if (received_ > 0)
      line += fmt::format(": {:.1f}", received_ / 1e6) +
              (expected_ > 0 ? fmt::format(" of {:.1f} MB", expected_ / 1e6) : " MB");
    return waiting_.empty() ? line : line + fmt::format(" ({} more to go)", waiting_.size());
  }

  std::string failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

 private:
  struct Wish {
    std::string module_name;
    double share = 0;
  };
  struct Job {
    std::string build_id;
    std::string module_name;
    bool cache_only = false;
  };

  bool has_work() const { return !waiting_.empty() || !to_seek_in_cache_.empty(); }

  void WakeThread() {
    if (!thread_.joinable()) thread_ = std::thread([this] { Run(); });
    wake_.notify_all();
  }

  // The next job: a look in the cache, which is quick, or else the download with the largest share. It waits
  // for one, and returns nothing when it is time to stop.
  std::optional<Job> Next() {
    std::unique_lock lock(mutex_);
    current_.reset();
    wake_.wait(lock, [&] { return stopping_ || has_work(); });
    if (stopping_) return std::nullopt;
    if (!to_seek_in_cache_.empty()) {
      current_ = {.build_id = std::move(to_seek_in_cache_.back()), .cache_only = true};
      to_seek_in_cache_.pop_back();
      return current_;
    }
    const auto wish =
        waiting_.extract(std::max_element(waiting_.begin(), waiting_.end(), [](const auto& a, const auto& b) {
          return a.second.share < b.second.share;
        }));
    if (ask_again_at_.size() >= kMostRememberedDownloads) ask_again_at_.clear();
    ask_again_at_[wish.key()] = kNeverAskAgain;
    current_ = {wish.key(), wish.mapped().module_name};
    received_ = expected_ = 0;
    return current_;
  }

  void Run() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    DebuginfodClient client;
    while (const std::optional<Job> job = Next()) Serve(client, *job);
  }

  void Serve(DebuginfodClient& client, const Job& job) {
    const std::string& build_id = job.build_id;
    const auto get = [&](const std::string& id) {
      return job.cache_only ? client.Cached(id) : Fetch(client, id);
    };
    Download download{build_id, get(build_id)};
    const std::shared_ptr<const ElfFile> elf =
        download.file ? ElfFile::Open(download.file).value_or(nullptr) : nullptr;
    if (const auto link = elf ? SupplementLinkOf(*elf) : std::nullopt)
      download.supplement = get(link->build_id);
    const std::lock_guard lock(mutex_);
    if (!elf) {
      if (!job.cache_only) ask_again_at_[build_id] = NowNanos() + kDownloadRetryNanos;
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
      failure_ =
          SafeText(fmt::format("no debug info for {}: {}", current_->module_name, MessageOf(file.status())));
    return nullptr;
  }

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Wish> waiting_;
  std::map<std::string, uint64_t> ask_again_at_;
  std::vector<std::string> to_seek_in_cache_;
  std::set<std::string> sought_in_cache_;
  std::optional<Job> current_;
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

void DebugDownloads::Want(const std::string& build_id, const std::string& module_name, double share) {
  worker_->Want(build_id, module_name, share);
}
void DebugDownloads::WantIfCached(const std::string& build_id) { worker_->WantIfCached(build_id); }
std::vector<DebugDownloads::Download> DebugDownloads::TakeFinished() { return worker_->TakeFinished(); }
bool DebugDownloads::busy() const { return worker_->busy(); }
std::string DebugDownloads::progress() const { return worker_->progress(); }
std::string DebugDownloads::failure() const { return worker_->failure(); }

}  // namespace ptop
