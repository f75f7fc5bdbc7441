#include "daemon/fleet/pusher.h"

#include <absl/strings/ascii.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "base/plural.h"
#include "base/text.h"
#include "daemon/attach/times.h"
#include "daemon/fleet/push_parts.h"
#include "daemon/stalls.h"
#include "formats/pprof.h"

namespace ptop {
namespace {

constexpr size_t kMaxPushLabels = 20;
// Half of what Pyroscope allows, so that catching up leaves room for other hosts.
constexpr size_t kPushBytesPerMilli = 2048;
constexpr int kTriesOfUnprocessable = 3;
constexpr std::chrono::seconds kLongestRetryAfter(300);

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

// `APPLICATION{KEY=VALUE,…}`, which has no way to escape anything.
StatusOr<std::string> SeriesName(const PushSettings& settings) {
  if (!IsMadeOf(settings.application, "_.-/")) {
    return Failure("application may have only letters, digits and _ . - /");
  }
  std::map<std::string, std::string> labels = settings.labels;
  if (utsname system{}; uname(&system) == 0) labels.try_emplace("host", system.nodename);
  if (labels.size() > kMaxPushLabels) return Failure("there are more than {} labels", kMaxPushLabels);
  std::string series = settings.application;
  for (const auto& [name, value] : labels) {
    if (!IsMadeOf(name, "_.") || absl::ascii_isdigit(name[0]) || name == "unit" || name.starts_with("__")) {
      return Failure("'{}' cannot name a label: use letters, digits, _ and ., and not `unit`", name);
    }
    if (!IsMadeOf(value, "_.-/:@+() ")) {
      return Failure("the label {} must have a value of letters, digits and _ . - / : @ + ( )", name);
    }
    series += fmt::format("{}{}={}", series.size() == settings.application.size() ? '{' : ',', name, value);
  }
  return series + '}';
}

}  // namespace

StatusOr<std::unique_ptr<Pusher>> Pusher::Make(const PushSettings& settings, History& history,
                                               const PushTiming& timing) {
  if (settings == PushSettings()) return nullptr;
  std::unique_ptr<Pusher> pusher(new Pusher(history, timing));
  if (const Status status = pusher->Configure(settings); !status.ok())
    return Failure("[push] {}", MessageOf(status));
  return pusher;
}

// No error quotes the URL, which might hold a password.
Status Pusher::Configure(const PushSettings& settings) {
  const std::string_view url = settings.url;
  if (url.find_first_of("@?#") != std::string_view::npos) {
    return Failure("url cannot have a user, a password or a query; use user, secret-file and labels");
  }
  url_ = Url::Parse(url).value_or(Url());
  if (url_.target.ends_with('/')) url_.target.pop_back();
  if (!url_.target.ends_with("/ingest")) url_.target += "/ingest";
  if (url_.server.host.empty() || !IsMadeOf(url_.target, "/-._~%"))
    return Failure("needs a url such as https://pyroscope.example.com:4040");
  if (!url_.tls && !url_.server.IsLoopback())
    return Failure("url must be https, unless the server is on loopback");
  if (!settings.ca_file.empty()) RETURN_IF_ERROR(ReadFile(settings.ca_file).status());
  if (!UniqueFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid()) {
    return Failure("there is no network; under systemd, install fleet.conf as a drop-in for ptop.service");
  }
  ASSIGN_OR_RETURN(series_, SeriesName(settings));
  user_ = settings.user;
  if (!user_.empty() && settings.secret_file.empty())
    return Failure("user needs a secret-file with the password");
  if (!settings.secret_file.empty()) {
    ASSIGN_OR_RETURN(secret_, Secret::Read(settings.secret_file));
    headers_["Authorization"] = secret_->Authorization(user_);
  }
  if (!settings.tenant.empty()) {
    if (!IsMadeOf(settings.tenant, "_.-")) return Failure("tenant may have only letters, digits and _ . -");
    headers_["X-Scope-OrgID"] = settings.tenant;
  }
  headers_["Content-Type"] = "application/octet-stream";
  server_name_ = url_.server.Text();
  client_.emplace(settings.ca_file);
  return OkStatus();
}

Pusher::~Pusher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stopping_changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Pusher::Start() {
  thread_ = std::thread(&Pusher::Work, this);
  Log(LogLevel::kInfo, "pushing {} to {}", series_, server_name_);
}

bool Pusher::Drain() {
  const std::lock_guard lock(mutex_);
  draining_ = true;
  stopping_ |= !delivering_;
  stopping_changed_.notify_all();
  return stopping_;
}

void Pusher::SetDelivering(bool delivering) {
  const std::lock_guard lock(mutex_);
  delivering_ = delivering;
  stopping_ |= draining_ && !delivering;
}

bool Pusher::Sleep(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return !stopping_changed_.wait_for(lock, time, [&] { return stopping_; });
}

int64_t Pusher::OldestAcceptedNanos() const {
  return Moment::Now().wall - std::chrono::nanoseconds(timing_.max_age).count();
}

void Pusher::Work() {
  for (std::chrono::milliseconds pause(0); Sleep(pause);) {
    const StatusOr<std::optional<History::Unpushed>> next = history_.NextToPush(OldestAcceptedNanos());
    if (!next.ok()) ReportTrouble(MessageOf(next.status()));
    pause = timing_.look;
    if (!next.ok() || !next->has_value() || !PushInterval(**next)) continue;
    history_.MarkPushed((*next)->span);
    SetDelivering(false);
    pause = {};
  }
}

bool Pusher::PushInterval(const History::Unpushed& interval) {
  if (interval.passed_over != 0) {
    Log(LogLevel::kWarning, "{} grew too old to push, and will be only in history",
        Quantity(interval.passed_over, "interval"));
  }
  StatusOr<Profile> profile = UnpackProfile(interval.packed);
  bool whole = profile.ok();
  if (whole) RemoveStalls(*profile);
  if (!whole) ReportTrouble(MessageOf(profile.status()));
  for (const std::string& part : whole ? PushParts(*profile) : std::vector<std::string>()) {
    const Outcome outcome = PushPart(part, interval.span.range);
    if (outcome == Outcome::kStopped) return false;
    whole &= outcome == Outcome::kAccepted;
    Sleep(std::chrono::milliseconds(part.size() / kPushBytesPerMilli));
  }
  if (!whole)
    Log(LogLevel::kWarning, "gave up pushing all of {}; it is still in history",
        DescribeRange(interval.span.range));
  return true;
}

Pusher::Outcome Pusher::PushPart(const std::string& plain, TimeRange range) {
  const std::string body = Gzip(plain);
  Url url = url_;
  url.target += '?' + EncodeQuery({{"name", series_},
                                   {"from", std::to_string(range.begin_epoch_nanos)},
                                   {"until", std::to_string(range.end_epoch_nanos)},
                                   {"format", "pprof"},
                                   {"spyName", "ptop"}});
  std::chrono::milliseconds delay = timing_.first_retry;
  for (int unprocessable = 0; range.end_epoch_nanos > OldestAcceptedNanos();) {
    SetDelivering(true);
    if (!Sleep({})) return Outcome::kStopped;
    const StatusOr<http::Response> response =
        client_->Post(url, headers_, body, {timing_.reply, [&] { return !Sleep({}); }});
    const int status = response.ok() ? response->status : 0;
    if (status / 100 == 2) {
      ReportTrouble("");
      return Outcome::kAccepted;
    }
    if (!Sleep({})) return Outcome::kStopped;
    ReportTrouble(Describe(response));
    // These statuses mean that this profile was rejected, though older servers also use 422 for their rate
    // limit. Any other failure would affect the next profile too, so this one is retried.
    if (status == 400 || status == 413 || (status == 422 && ++unprocessable == kTriesOfUnprocessable)) break;
    const std::chrono::seconds asked(
        status ? ParseInteger<uint32_t>(http::ValueOf(response->headers, "Retry-After")).value_or(0) : 0);
    SetDelivering(false);
    // A random half more, so that a fleet does not come back all at once.
    const std::chrono::milliseconds spread(NowNanos() % (delay.count() / 2 + 1));
    Sleep(std::max<std::chrono::milliseconds>(delay + spread, std::min(asked, kLongestRetryAfter)));
    delay = std::min(2 * delay, timing_.longest_retry);
  }
  return Outcome::kGivenUp;
}

std::string Pusher::Describe(const StatusOr<http::Response>& response) const {
  constexpr size_t kQuotedBytes = 200;
  if (absl::IsUnauthenticated(response.status()))
    return MessageOf(response.status()) + "; check url and ca-file";
  if (!response.ok()) return MessageOf(response.status());
  const int status = response->status;
  if (status == 401 || status == 403)
    return fmt::format("it answers {}; check secret-file, user and tenant", status);
  const bool quotable =
      status / 100 == 4 && status != 429 && !(secret_ && secret_->IsIn(response->body, user_));
  return fmt::format("it answers {} {}", status,
                     quotable ? Trim(response->body).substr(0, kQuotedBytes) : "");
}

void Pusher::ReportTrouble(const std::string& trouble) {
  if (std::exchange(trouble_, trouble) == trouble) return;
  if (trouble.empty()) return Log(LogLevel::kInfo, "pushing to {} works again", server_name_);
  Log(LogLevel::kWarning, "cannot push to {}: {}", server_name_, Trim(trouble));
}

}  // namespace ptop
