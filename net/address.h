#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "base/unique_fd.h"

namespace ptop {

struct HostAndPort {
  // `HOST`, `HOST:PORT` or `[IPV6]:PORT`.
  static std::optional<HostAndPort> Parse(std::string_view text, int default_port);

  bool operator==(const HostAndPort&) const = default;
  // By its spelling alone: `localhost`, or such a numeric address.
  bool IsLoopback() const;
  bool IsNumeric() const;
  std::string Text() const;

  std::string host;
  int port = 0;
};

// The host is numeric, or `localhost`. Port zero takes any that is free, and `address` is told which.
StatusOr<UniqueFd> ListenOnTcp(HostAndPort& address);

// Tries each of the host's addresses for some seconds. It gives up soon after `cancelled` turns true.
StatusOr<UniqueFd> ConnectOverTcp(const HostAndPort& address, const std::function<bool()>& cancelled);

}  // namespace ptop
