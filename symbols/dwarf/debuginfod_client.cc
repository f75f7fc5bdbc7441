#include "symbols/dwarf/debuginfod_client.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "symbols/elf/section_image.h"

namespace ptop {
namespace {

constexpr int64_t kUnlimitedSeconds = std::chrono::seconds(std::chrono::weeks(1)).count();
constexpr int64_t kMostDownloadBytes = int64_t{2} * kMostDwarfBytes;

std::string DebuginfodVariable(std::string_view name) {
  const char* value = std::getenv(fmt::format("DEBUGINFOD_{}", name).c_str());
  return value ? value : "";
}

int64_t DebuginfodNumber(std::string_view name, int64_t usual) {
  return ParseInteger<int64_t>(Trim(DebuginfodVariable(name))).value_or(usual);
}

// Zero or less asks for no limit.
int64_t DebuginfodLimit(std::string_view name, int64_t usual, int64_t most) {
  const int64_t limit = DebuginfodNumber(name, usual);
  return limit > 0 ? std::min(limit, most) : most;
}

Status CopyLocalFile(const std::string& path, int fd) {
  std::error_code error;
  std::filesystem::copy_file(path, fmt::format("/proc/self/fd/{}", fd),
                             std::filesystem::copy_options::overwrite_existing, error);
  if (error == std::errc::no_such_file_or_directory) return absl::NotFoundError("");
  return error ? Failure("{}", error.message()) : OkStatus();
}

}  // namespace

DebuginfodClient::DebuginfodClient()
    : longest_stall_(DebuginfodLimit("TIMEOUT", 90, kUnlimitedSeconds)),
      longest_download_(DebuginfodLimit("MAXTIME", 0, kUnlimitedSeconds)),
      most_bytes_(DebuginfodLimit("MAXSIZE", 0, kMostDownloadBytes)),
      retries_(DebuginfodNumber("RETRY_LIMIT", 2)) {
  std::string urls = DebuginfodVariable("URLS");
  std::replace_if(
      urls.begin(), urls.end(), [](char c) { return c == '\t' || c == '\r' || c == '\n'; }, ' ');
  bool must_sign = false;
  for (std::string_view url : Split(urls, ' ')) {
    if (url.starts_with("ima:")) {
      must_sign = url == "ima:enforcing";
      continue;
    }
    while (url.ends_with('/')) url.remove_suffix(1);
    if (url.ends_with("/buildid")) url = url.substr(0, url.rfind('/'));
    const bool has_scheme = url.find("://") != std::string_view::npos;
    servers_.push_back({fmt::format("{}{}", has_scheme ? "" : "http://", url), must_sign});
  }
  const std::string headers = ReadFile(DebuginfodVariable("HEADERS_FILE"), 1 << 20).value_or("");
  for (const std::string_view line : Split(headers, '\n')) {
    if (const auto header = http::ParseHeader(Trim(line))) headers_.insert(*header);
  }
  // A server that asks others passes this on.
  if (most_bytes_ < kMostDownloadBytes) headers_["X-DEBUGINFOD-MAXSIZE"] = std::to_string(most_bytes_);
}

StatusOr<std::shared_ptr<TargetFile>> DebuginfodClient::Fetch(const std::string& build_id,
                                                              const Watcher& watcher) {
  if (std::shared_ptr<TargetFile> file = cache_.Find(build_id)) return file;
  Status outcome = absl::NotFoundError("no server has it");
  if (cache_.RecentlyMissed(build_id)) return outcome;
  std::vector<Server> to_ask = servers_;
  for (int64_t round = 0; !to_ask.empty() && round <= std::max<int64_t>(retries_, 0); ++round) {
    for (const Server& server : std::exchange(to_ask, {})) {
      const Status status = FetchFrom(server, build_id, watcher);
      if (std::shared_ptr<TargetFile> file = status.ok() ? cache_.Find(build_id) : nullptr) return file;
      if (watcher.cancelled()) return absl::CancelledError();
      if (status.ok() || absl::IsNotFound(status)) continue;
      outcome = status;
      if (absl::IsUnavailable(status)) to_ask.push_back(server);
      // It goes last, so that it does not hold up the next file too.
      std::stable_partition(servers_.begin(), servers_.end(),
                            [&](const Server& other) { return other.url != server.url; });
    }
  }
  if (absl::IsNotFound(outcome)) cache_.RememberMiss(build_id);
  return outcome;
}

// The status is `unavailable` if another try may help. No error quotes a password.
Status DebuginfodClient::FetchFrom(const Server& server, const std::string& build_id,
                                   const Watcher& watcher) {
  if (server.must_sign)
    return Failure("ptop cannot check signatures; take ima:enforcing out of DEBUGINFOD_URLS");
  const std::string place = fmt::format("{}/buildid/{}/debuginfo", server.url, build_id);
  if (constexpr std::string_view kLocal = "file://"; place.starts_with(kLocal)) {
    const std::string path = PercentDecoded(std::string_view(place).substr(kLocal.size()));
    return cache_.Store(build_id, [&](int fd) { return CopyLocalFile(path, fd); });
  }
  const std::optional<Url> url = Url::Parse(place);
  if (!url) return Failure("DEBUGINFOD_URLS must list http, https or file URLs");
  const Status status = cache_.Store(build_id, [&](int fd) { return Download(*url, fd, watcher); });
  return {status.code(), fmt::format("{}: {}", url->Origin(), MessageOf(status))};
}

Status DebuginfodClient::Download(const Url& url, int fd, const Watcher& watcher) {
  const auto deadline = std::chrono::steady_clock::now() + longest_download_;
  const auto overdue = [&] { return std::chrono::steady_clock::now() >= deadline; };
  uint64_t received = 0;
  Status kept;
  const StatusOr<int> answer =
      http_.Download(url, headers_, {longest_stall_, [&] { return overdue() || watcher.cancelled(); }},
                     [&](std::string_view piece, uint64_t expected) {
                       received += piece.size();
                       watcher.progress(received, expected);
                       kept = std::max(received, expected) <= most_bytes_
                                  ? WriteAll(fd, piece)
                                  : Failure("the file has more than {} bytes", most_bytes_);
                       return kept;
                     });
  RETURN_IF_ERROR(kept);
  if (overdue() && !answer.ok()) return Failure("it took longer than DEBUGINFOD_MAXTIME");
  if (!answer.ok()) return absl::UnavailableError(answer.status().message());
  if (*answer == 200) return OkStatus();
  const std::string refusal = fmt::format("it answers {}", *answer);
  if (*answer == 404) return absl::NotFoundError(refusal);
  return *answer >= 500 ? absl::UnavailableError(refusal) : Failure("{}", refusal);
}

}  // namespace ptop
