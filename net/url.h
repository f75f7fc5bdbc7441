#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "net/address.h"

namespace ptop {

// An http or https URL. It holds no spaces or control characters, so its parts can go into a request.
struct Url {
  static std::optional<Url> Parse(std::string_view text);

  // Where a Location header leads from here.
  std::optional<Url> Follow(std::string_view location) const;
  bool SameOrigin(const Url& other) const { return tls == other.tls && server == other.server; }
  // As the Host header has it.
  std::string Authority() const;
  // `SCHEME://AUTHORITY`, without the password.
  std::string Origin() const;

  bool tls = false;
  std::string user_and_password;  // `USER:PASSWORD`, decoded, or empty.
  HostAndPort server;
  std::string target;  // The path and the query. It starts with a slash.
};

using UrlQuery = std::map<std::string, std::string>;

std::string EncodeQuery(const UrlQuery& query);
// The first of two equal names counts.
UrlQuery DecodeQuery(std::string_view text);
std::string PercentDecoded(std::string_view text);

}  // namespace ptop
