#include "net/http_client.h"

#include <absl/strings/escaping.h>

#include <memory>
#include <vector>

#include "base/text.h"
#include "net/proxy.h"
#include "version.h"

namespace ptop::http {
namespace {

constexpr size_t kMostResponseHeadBytes = 64 << 10;
constexpr size_t kMostKeptBodyBytes = 16 << 10;
constexpr uint64_t kBytesThatRenewPatience = 100 << 10;
constexpr int kMostRedirects = 10;

Status NoAnswerInTime() { return Failure("it did not answer in time"); }

void AddPassword(const Url& url, const std::string& header, Headers& headers) {
  if (!url.user_and_password.empty()) headers[header] = "Basic " + absl::Base64Escape(url.user_and_password);
}

bool IsRedirect(int status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

}  // namespace

// One request and its answer, on a connection of their own.
class Client::Exchange {
 public:
  struct Route {
    const Url& url;
    TlsContext authorities;  // Null without TLS.
    std::optional<Url> proxy;
  };

  static StatusOr<std::unique_ptr<Exchange>> Start(const Route& route, std::string_view method,
                                                   Headers headers, std::string_view body,
                                                   const Patience& patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience.limit;
    const auto left = [&] {
      return std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    };
    StatusOr<UniqueFd> fd = ConnectOverTcp(route.proxy.value_or(route.url).server,
                                           [&] { return left().count() <= 0 || patience.cancelled(); });
    if (!fd.ok()) return route.proxy ? Failure("the proxy: {}", MessageOf(fd.status())) : fd.status();
    auto exchange = std::make_unique<Exchange>(*std::move(fd), Patience{left(), patience.cancelled});
    RETURN_IF_ERROR(exchange->Explain(exchange->Ask(route, method, std::move(headers), body)));
    return exchange;
  }

  Exchange(UniqueFd fd, const Patience& patience) : connection_(std::move(fd), patience.limit) {
    connection_.CancelWhen(patience.cancelled);
  }

  const Response& response() const { return response_; }  // Without its body.
  Status ReadBody(const BodySink& take) {
    return response_.status == 204 ? OkStatus() : Explain(reader_.ReadBody(response_.headers, take));
  }
  void Allow(std::chrono::milliseconds from_now) { connection_.Allow(from_now); }

 private:
  Status Explain(const Status& status) const {
    return !status.ok() && connection_.timed_out() ? NoAnswerInTime() : status;
  }

  Status Ask(const Route& route, std::string_view method, Headers headers, std::string_view body) {
    const Url& url = route.url;
    if (route.proxy && url.tls) RETURN_IF_ERROR(Tunnel(*route.proxy, url.server));
    if (url.tls) RETURN_IF_ERROR(stream_.StartTls(route.authorities, url.server));
    const bool relayed = route.proxy && !url.tls;
    if (relayed) AddPassword(*route.proxy, "Proxy-Authorization", headers);
    headers.insert(
        {{"Host", url.Authority()}, {"User-Agent", fmt::format("ptop/{}", kVersion)}, {"Accept", "*/*"}});
    headers["Accept-Encoding"] = "identity";
    headers["Connection"] = "close";
    const Head head{fmt::format("{} {}{} HTTP/1.1", method, relayed ? url.Origin() : "", url.target),
                    std::move(headers)};
    // A server may refuse a body before it has all of it, so the answer is read even if writing fails.
    if (stream_.Write(head.Text())) stream_.Write(body);
    return ReadResponseHead(reader_);
  }

  Status Tunnel(const Url& proxy, const HostAndPort& server) {
    Head head{fmt::format("CONNECT {} HTTP/1.1", server.Text()), {{"Host", server.Text()}}};
    AddPassword(proxy, "Proxy-Authorization", head.headers);
    stream_.Write(head.Text());
    // A reader of its own, so that no plain bytes can pass for ones that came through TLS.
    MessageReader reader(stream_, kMostResponseHeadBytes);
    RETURN_IF_ERROR(ReadResponseHead(reader));
    return response_.status / 100 == 2 ? OkStatus() : Failure("the proxy answers {}", response_.status);
  }

  Status ReadResponseHead(MessageReader& reader) {
    do {
      ASSIGN_OR_RETURN(Head head, reader.ReadHead());
      const std::vector<std::string_view> words = Split(head.first_line, ' ');
      response_ = {words.size() < 2 ? 0 : ParseInteger<int>(words[1]).value_or(0), std::move(head.headers)};
    } while (response_.status / 100 == 1);
    return response_.status >= 200 ? OkStatus() : Failure("its answer has no status");
  }

  Connection connection_;
  Stream stream_{connection_};
  MessageReader reader_{stream_, kMostResponseHeadBytes};
  Response response_;
};

StatusOr<TlsContext> Client::AuthoritiesFor(const Url& url) {
  if (!url.tls) return TlsContext();
  if (!authorities_) {
    ASSIGN_OR_RETURN(authorities_, LoadTlsAuthorities(ca_file_));
  }
  return authorities_;
}

StatusOr<Response> Client::Post(const Url& url, Headers headers, std::string_view body,
                                const Patience& patience) {
  headers["Content-Length"] = std::to_string(body.size());
  ASSIGN_OR_RETURN(const TlsContext authorities, AuthoritiesFor(url));
  ASSIGN_OR_RETURN(const auto exchange,
                   Exchange::Start({url, authorities}, "POST", std::move(headers), body, patience));
  Response response = exchange->response();
  const auto keep = [&](std::string_view piece) {
    response.body += piece.substr(0, kMostKeptBodyBytes - response.body.size());
    return response.body.size() < kMostKeptBodyBytes ? OkStatus() : absl::CancelledError();
  };
  exchange->ReadBody(keep).IgnoreError();  // The status has said what became of the request.
  return response;
}

StatusOr<int> Client::Download(const Url& url, Headers headers, const Patience& patience,
                               const DownloadSink& take) {
  Url place = url;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    AddPassword(place, "Authorization", headers);
    ASSIGN_OR_RETURN(const TlsContext authorities, AuthoritiesFor(place));
    ASSIGN_OR_RETURN(const std::optional<Url> proxy, ProxyFromEnvironment(place));
    ASSIGN_OR_RETURN(const auto exchange,
                     Exchange::Start({place, authorities, proxy}, "GET", headers, "", patience));
    const Response& response = exchange->response();
    if (response.status == 200) {
      const uint64_t expected =
          ParseInteger<uint64_t>(ValueOf(response.headers, "Content-Length")).value_or(0);
      uint64_t since_renewal = 0;
      RETURN_IF_ERROR(exchange->ReadBody([&](std::string_view piece) {
        since_renewal += piece.size();
        if (since_renewal >= kBytesThatRenewPatience) exchange->Allow(patience.limit);
        since_renewal %= kBytesThatRenewPatience;
        return take(piece, expected);
      }));
    }
    if (!IsRedirect(response.status)) return response.status;
    const std::optional<Url> next = place.Follow(ValueOf(response.headers, "Location"));
    if (!next) return Failure("it redirects to something that is no http or https URL");
    if (place.tls && !next->tls) return Failure("it redirects from https to http");
    if (!next->SameOrigin(place)) headers.clear();
    place = *next;
  }
  return Failure("it redirects more than {} times", kMostRedirects);
}

}  // namespace ptop::http
