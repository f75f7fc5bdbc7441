#include "net/url.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"

namespace ptop {
namespace {

constexpr int DefaultPortOf(bool tls) { return tls ? 443 : 80; }

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace

std::optional<Url> Url::Parse(std::string_view text) {
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c <= ' ' || c == 0x7f; })) return {};
  const size_t scheme_end = text.find("://");
  const std::string scheme = Lowercase(text.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https")) return {};
  Url url{.tls = scheme == "https"};
  std::string_view rest = text.substr(scheme_end + 3);
  rest = rest.substr(0, rest.find('#'));
  std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  url.target = rest.substr(authority.size());
  if (!url.target.starts_with('/')) url.target.insert(0, 1, '/');
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.user_and_password = PercentDecoded(authority.substr(0, at));
    if (authority.find(':') > at) url.user_and_password += ':';
    authority.remove_prefix(at + 1);
  }
  const std::optional<HostAndPort> server = HostAndPort::Parse(authority, DefaultPortOf(url.tls));
  if (!server) return {};
  url.server = *server;
  return url;
}

std::optional<Url> Url::Follow(std::string_view location) const {
  if (location.empty()) return {};
  if (location.find(':') < location.find_first_of("/?#")) return Parse(location);
  if (location.starts_with("//")) return Parse(fmt::format("{}:{}", tls ? "https" : "http", location));
  std::string_view base = std::string_view(target).substr(0, target.find('?'));
  if (!location.starts_with('?')) base = base.substr(0, location.starts_with('/') ? 0 : base.rfind('/') + 1);
  return Parse(fmt::format("{}{}{}", Origin(), base, location));
}

std::string Url::Authority() const {
  const std::string text = server.Text();
  return text.substr(0, server.port == DefaultPortOf(tls) ? text.rfind(':') : text.size());
}

std::string Url::Origin() const { return fmt::format("{}://{}", tls ? "https" : "http", Authority()); }

std::string EncodeQuery(const UrlQuery& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", PercentEncoded(name), PercentEncoded(value));
  return text;
}

UrlQuery DecodeQuery(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  UrlQuery query;
  for (const std::string_view pair : Split(spaced, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    query.emplace(PercentDecoded(name), PercentDecoded(pair.substr(std::min(name.size() + 1, pair.size()))));
  }
  return query;
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const std::optional<uint8_t> byte =
        text[0] == '%' && text.size() >= 3 ? ParseInteger<uint8_t>(text.substr(1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace ptop
