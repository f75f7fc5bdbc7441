#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "net/http_message.h"
#include "net/stream.h"
#include "net/url.h"

namespace ptop::http {

struct Patience {
  std::chrono::milliseconds limit;
  std::function<bool()> cancelled;  // A call gives up soon after this turns true.
};

// With TLS it verifies the certificate and the name. One thread at a time.
class Client {
 public:
  // `expected` is the whole body's size, or zero if that is not known.
  using DownloadSink = std::function<Status(std::string_view piece, uint64_t expected)>;

  // `ca_file` is empty for the system's authorities.
  explicit Client(std::string ca_file = "") : ca_file_(std::move(ca_file)) {}

  // It follows no redirect and uses no proxy, so what it sends goes nowhere else. The limit is for all of it.
  // The answer keeps only the start of its body.
  StatusOr<Response> Post(const Url& url, Headers headers, std::string_view body, const Patience& patience);

  // Hands over the body of a 200, and returns the status. It uses the environment's proxy, and follows
  // redirects, but not out of TLS; `headers` go only to the first server. The limit is for each 100 KiB.
  StatusOr<int> Download(const Url& url, Headers headers, const Patience& patience, const DownloadSink& take);

 private:
  class Exchange;
  StatusOr<TlsContext> AuthoritiesFor(const Url& url);

  const std::string ca_file_;
  TlsContext authorities_;
};

}  // namespace ptop::http
