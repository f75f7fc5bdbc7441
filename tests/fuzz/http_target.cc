// What a server or a scraper sends: a message, and the URL that it may redirect to.
#include <absl/strings/ascii.h>
#include <sys/socket.h>

#include <algorithm>

#include "net/http_message.h"
#include "net/url.h"
#include "tests/fuzz/fuzz_target.h"

namespace ptop {
namespace {

class HttpTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    return {"GET /debug/pprof/profile?seconds=10&unit=a%20b HTTP/1.1\r\nHost: a\r\n\r\n",
            "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbody",
            "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n2;x\r\nbo\r\n2\r\ndy\r\n0\r\n\r\n",
            "HTTP/1.1 302 Found\r\nLocation: https://user:p%40ss@[::1]:8443/a?b#c\r\n\r\n"};
  }

  bool Run(std::string_view input) override {
    // A socket takes this much before anyone reads.
    input = input.substr(0, 16 << 10);
    int ends[2];
    Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "a pair of sockets opens");
    Connection sender(UniqueFd{ends[0]}, kPatience), receiver(UniqueFd{ends[1]}, kPatience);
    sender.Write(input);
    shutdown(sender.fd(), SHUT_WR);

    Stream stream(receiver);
    http::MessageReader reader(stream, kMostHeadBytes);
    const StatusOr<http::Head> head = reader.ReadHead();
    if (!head.ok()) return false;
    DecodeQuery(head->first_line);
    if (const std::optional<Url> next = origin_.Follow(http::ValueOf(head->headers, "Location"))) {
      const std::string parts = next->Authority() + next->target;
      Require(
          std::none_of(parts.begin(), parts.end(), [](char c) { return c == ' ' || absl::ascii_iscntrl(c); }),
          "a redirect cannot add to a request");
    }
    size_t body_bytes = 0;
    const Status body = reader.ReadBody(head->headers, [&body_bytes](std::string_view piece) {
      body_bytes += piece.size();
      return OkStatus();
    });
    Require(body_bytes < input.size(), "a body is shorter than its message");
    return body.ok();
  }

 private:
  static constexpr std::chrono::seconds kPatience{60};
  // Small, so that lines cross from one read to the next.
  static constexpr size_t kMostHeadBytes = 256;

  const Url origin_ = Url::Parse("http://localhost/a/b?c").value();
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeHttpTarget() { return std::make_unique<HttpTarget>(); }

}  // namespace ptop
