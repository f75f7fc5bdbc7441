#include "net/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>

#include "base/text.h"

namespace ptop {
namespace {

std::string FirstVariableOf(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value) return value;
  }
  return "";
}

// `network` is an address, with or without `/BITS`.
bool IsInNetwork(const std::string& host, std::string_view network) {
  const int family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  const unsigned width = family == AF_INET ? 32 : 128;
  const std::string start(network.substr(0, network.find('/')));
  const std::optional<unsigned> bits =
      start == network ? width : ParseInteger<unsigned>(network.substr(start.size() + 1));
  std::array<uint8_t, 16> ours{}, theirs{};
  if (!bits || *bits > width || inet_pton(family, host.c_str(), ours.data()) != 1 ||
      inet_pton(family, start.c_str(), theirs.data()) != 1) {
    return false;
  }
  for (unsigned bit = 0; bit < *bits; ++bit) {
    if ((ours[bit / 8] ^ theirs[bit / 8]) & (0x80 >> bit % 8)) return false;
  }
  return true;
}

bool IsExemptFromProxy(const HostAndPort& server) {
  std::string list = Lowercase(FirstVariableOf({"no_proxy", "NO_PROXY"}));
  std::replace(list.begin(), list.end(), ' ', ',');
  return std::ranges::any_of(Split(list, ','), [&](std::string_view entry) {
    if (entry == "*") return true;
    if (server.IsNumeric()) return IsInNetwork(server.host, entry);
    return ('.' + server.host).ends_with(fmt::format(".{}", entry.substr(entry.starts_with('.') ? 1 : 0)));
  });
}

}  // namespace

StatusOr<std::optional<Url>> ProxyFromEnvironment(const Url& url) {
  // Nobody reads HTTP_PROXY, because a web server sets it from a request's header.
  const std::string text = url.tls ? FirstVariableOf({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
                                   : FirstVariableOf({"http_proxy", "all_proxy", "ALL_PROXY"});
  if (text.empty() || IsExemptFromProxy(url.server)) return std::nullopt;
  std::optional<Url> proxy = Url::Parse(text.find("://") == std::string::npos ? "http://" + text : text);
  if (!proxy || proxy->tls)
    return Failure("the proxy must be one like http://HOST:PORT; change it, or add the server to no_proxy");
  return proxy;
}

}  // namespace ptop
