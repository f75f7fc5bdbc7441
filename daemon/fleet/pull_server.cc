#include "daemon/fleet/pull_server.h"

#include <fcntl.h>

#include "base/log.h"
#include "base/text.h"
#include "daemon/stalls.h"
#include "formats/pprof.h"

namespace ptop {
namespace {

constexpr int kDefaultScrapeSeconds = 30;  // As Go's endpoint has it.
constexpr std::chrono::seconds kScrapeReplyTime(30);

// With X-Go-Pprof, `go tool pprof` shows the text.
http::Response PullRefusal(int status, const std::string& text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Go-Pprof", "1"}}, text + "\n"};
}

StatusOr<HostAndPort> ListeningAddress(const PullSettings& settings) {
  const std::string& text = settings.listen;
  const std::string host = ParseInteger<int>(text) ? "127.0.0.1:" : text.starts_with(':') ? "127.0.0.1" : "";
  const std::optional<HostAndPort> address = HostAndPort::Parse(host + text, -1);
  if (!address) return Failure("[pull] needs listen = PORT or ADDRESS:PORT, as in 127.0.0.1:7071");
  if (settings.secret_file.empty())
    return Failure("[pull] needs a secret-file: profiles show what everyone runs");
  if (settings.certificate_file.empty() != settings.key_file.empty()) {
    return Failure("[pull] needs both tls-cert and tls-key, or neither");
  }
  if (!address->IsLoopback() && settings.key_file.empty()) {
    return Failure("[pull] needs tls-cert and tls-key to listen on {}, which is not loopback",
                   address->Text());
  }
  return *address;
}

}  // namespace

StatusOr<std::unique_ptr<PullServer>> PullServer::Make(const PullSettings& settings, LiveFeed& feed,
                                                       const PullServer* predecessor) {
  if (settings == PullSettings()) return nullptr;
  ASSIGN_OR_RETURN(const HostAndPort address, ListeningAddress(settings));
  StatusOr<Secret> secret = Secret::Read(settings.secret_file);
  if (!secret.ok()) return Failure("[pull] {}", MessageOf(secret.status()));
  std::unique_ptr<PullServer> server(new PullServer(feed, *std::move(secret)));
  if (!settings.key_file.empty()) {
    ASSIGN_OR_RETURN(server->tls_, LoadTlsIdentity(settings.certificate_file, settings.key_file));
  }
  server->address_ = address;
  if (predecessor) server->scrapes_ = predecessor->scrapes_;
  if (predecessor && predecessor->address_ == address) {
    server->listener_.Reset(fcntl(predecessor->listener_.get(), F_DUPFD_CLOEXEC, 0));
  }
  if (!server->listener_.valid()) {
    ASSIGN_OR_RETURN(server->listener_, ListenOnTcp(server->address_));
  }
  return server;
}

void PullServer::Start() {
  acceptor_.emplace(listener_.get(), [this](Connection& connection) {
    http::ServeOne(connection, tls_,
                   [&](const http::Request& request) { return Answer(connection, request); });
  });
  Log(LogLevel::kInfo, "serving {}://{}/debug/pprof/profile", tls_ ? "https" : "http", address_.Text());
}

bool PullServer::Drain() {
  const bool drained = !acceptor_ || acceptor_->Drain();
  listener_ = UniqueFd();
  return drained;
}

http::Response PullServer::Answer(Connection& connection, const http::Request& request) {
  if (!secret_.Authorizes(request.authorization)) {
    http::Response response = PullRefusal(401, "give the secret, as a Bearer token or a Basic password");
    response.headers["WWW-Authenticate"] = "Basic realm=\"ptop\"";
    return response;
  }
  if (request.path != "/debug/pprof/profile")
    return PullRefusal(404, "ptop serves only /debug/pprof/profile");
  if (request.method != "GET") return PullRefusal(405, "use GET");
  const auto asked = request.query.find("seconds");
  const int seconds =
      asked == request.query.end() ? kDefaultScrapeSeconds : ParseInteger<int>(asked->second).value_or(0);
  if (seconds < 1 || seconds > kMaxSeconds) {
    return PullRefusal(400, fmt::format("seconds must be a whole number from 1 to {}", kMaxSeconds));
  }
  connection.Admit();
  http::Response response = PullRefusal(429, fmt::format("{} scrapes are under way already", kMaxScrapes));
  if (++*scrapes_ <= kMaxScrapes) {
    const StatusOr<Profile> profile = Scrape(connection, seconds);
    response = profile.ok() ? http::Response{200,
                                             {{"Content-Type", "application/octet-stream"}},
                                             Gzip(EncodePprof(*profile, {.for_server = true}))}
                            : PullRefusal(503, MessageOf(profile.status()));
  }
  --*scrapes_;
  connection.Allow(kScrapeReplyTime);
  return response;
}

StatusOr<Profile> PullServer::Scrape(Connection& connection, int seconds) {
  uint64_t place = feed_.Freshen();
  const auto start = std::chrono::steady_clock::now();
  ProfileSum sum;
  // The feed keeps only the latest slices, so they are collected along the way.
  for (int second = 1; second <= seconds; ++second) {
    const auto left = start + std::chrono::seconds(second) - std::chrono::steady_clock::now();
    if (!connection.Linger(std::chrono::ceil<std::chrono::milliseconds>(left)))
      return Failure("the scrape was ended");
    if (second == seconds) feed_.Freshen();
    const LiveFeed::News news = feed_.After(place);
    if (news.missed) return Failure("the daemon sampled faster than this scrape could collect; try again");
    place = news.place;
    for (const PackedProfile& slice : news.slices) RETURN_IF_ERROR(sum.Add(*slice.packed));
  }
  Profile profile = sum.Take();
  RemoveStalls(profile);  // A server expects the same sample types in every scrape.
  if (profile.events.empty()) return Failure("the daemon is not sampling");
  return profile;
}

}  // namespace ptop
