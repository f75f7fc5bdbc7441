#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "daemon/fleet/secret.h"
#include "daemon/fleet/settings.h"
#include "daemon/live_feed.h"
#include "daemon/socket/acceptor.h"
#include "net/http_server.h"

namespace ptop {

// GET /debug/pprof/profile?seconds=N, as Parca and `go tool pprof` ask for it. Each scrape under way holds a
// thread and one ProfileSum.
class PullServer {
 public:
  static constexpr int kMaxScrapes = 4;
  static constexpr int kMaxSeconds = 300;

  // Null if the settings leave it off. It shares the limit on scrapes with a `predecessor`, and the port if
  // that has the same address.
  static StatusOr<std::unique_ptr<PullServer>> Make(const PullSettings& settings, LiveFeed& feed,
                                                    const PullServer* predecessor = nullptr);
  void Start();
  // Gives up its port, and tells whether the requests that it had taken are all answered.
  bool Drain();

  int port() const { return address_.port; }

 private:
  PullServer(LiveFeed& feed, Secret secret) : feed_(feed), secret_(std::move(secret)) {}

  http::Response Answer(Connection& connection, const http::Request& request);
  StatusOr<Profile> Scrape(Connection& connection, int seconds);

  LiveFeed& feed_;
  const Secret secret_;
  TlsContext tls_;
  HostAndPort address_;
  UniqueFd listener_;
  std::shared_ptr<std::atomic<int>> scrapes_ = std::make_shared<std::atomic<int>>(0);
  std::optional<Acceptor> acceptor_;
};

}  // namespace ptop
