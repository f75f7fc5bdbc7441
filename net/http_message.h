#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "net/stream.h"

// The syntax of HTTP/1.1, for the client and the server. A connection carries one exchange.
namespace ptop::http {

struct IgnoringCase {
  bool operator()(const std::string& a, const std::string& b) const;
};
using Headers = std::map<std::string, std::string, IgnoringCase>;

// Empty if it is missing.
std::string ValueOf(const Headers& headers, const std::string& name);
// Of `Name: value`. Nothing if the line is no header.
std::optional<std::pair<std::string, std::string>> ParseHeader(std::string_view line);

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// All of a message before its body.
struct Head {
  std::string Text() const;

  std::string first_line;
  Headers headers;
};

// Takes a body piece by piece. An error ends the reading.
using BodySink = std::function<Status(std::string_view piece)>;

// Its memory is bounded, whatever the peer sends.
class MessageReader {
 public:
  MessageReader(Stream& stream, size_t most_head_bytes) : stream_(stream), buffer_(most_head_bytes) {}

  StatusOr<Head> ReadHead();
  // A response's body, to its end. One that was cut short is an error.
  Status ReadBody(const Headers& headers, const BodySink& take);

 private:
  bool Refill();
  // Takes its bytes out of `allowed`.
  StatusOr<std::string> ReadLine(size_t& allowed);
  Status ReadCounted(uint64_t size, const BodySink& take);
  Status ReadChunks(const BodySink& take);

  Stream& stream_;
  std::vector<char> buffer_;
  std::string_view unread_;
};

}  // namespace ptop::http
