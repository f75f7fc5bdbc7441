#include "net/address.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <future>
#include <memory>
#include <thread>

#include "base/text.h"
#include "net/connection.h"

namespace ptop {
namespace {

using AddressList = std::shared_ptr<addrinfo>;

// Null if there are none.
AddressList AddressesOf(const HostAndPort& address, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) return {};
  return {found, freeaddrinfo};
}

// Nothing can interrupt getaddrinfo, so it gets a thread that can be left behind.
AddressList LookUpHost(const HostAndPort& address, const std::function<bool()>& cancelled) {
  if (address.IsNumeric()) return AddressesOf(address, AI_NUMERICHOST);
  std::packaged_task<AddressList()> lookup([address] { return AddressesOf(address, 0); });
  std::future<AddressList> found = lookup.get_future();
  std::thread(std::move(lookup)).detach();
  while (found.wait_for(Connection::kCancelCheckPause) != std::future_status::ready) {
    if (cancelled()) return {};
  }
  return found.get();
}

// Zero, or an errno value.
int ConnectSocket(int fd, const addrinfo& address, const std::function<bool()>& cancelled) {
  if (connect(fd, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS) return errno;
  // A broken IPv6 route must not keep IPv4 waiting.
  const std::chrono::seconds patience(address.ai_next ? 3 : 10);
  Connection attempt(UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0)), patience);
  attempt.CancelWhen(cancelled);
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (attempt.Await(POLLOUT)) getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace

std::optional<HostAndPort> HostAndPort::Parse(std::string_view text, int default_port) {
  const bool bracketed = text.starts_with('[');
  const size_t end = text.find(bracketed ? ']' : ':');
  if (bracketed && end == std::string_view::npos) return std::nullopt;
  const std::string host = Lowercase(bracketed ? text.substr(1, end - 1) : text.substr(0, end));
  const std::string_view rest = text.substr(bracketed ? end + 1 : host.size());
  if (host.empty() ||
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") != std::string::npos) {
    return std::nullopt;
  }
  if (rest.empty()) return default_port < 0 ? std::nullopt : std::optional(HostAndPort{host, default_port});
  const std::optional<uint16_t> port = ParseInteger<uint16_t>(rest.substr(1));
  return rest[0] == ':' && port ? std::optional(HostAndPort{host, *port}) : std::nullopt;
}

bool HostAndPort::IsLoopback() const {
  if (in_addr four{}; inet_pton(AF_INET, host.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
  if (in6_addr six{}; inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return host == "localhost";
}

bool HostAndPort::IsNumeric() const {
  in6_addr either{};
  return inet_pton(AF_INET, host.c_str(), &either) == 1 || inet_pton(AF_INET6, host.c_str(), &either) == 1;
}

std::string HostAndPort::Text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

StatusOr<UniqueFd> ListenOnTcp(HostAndPort& address) {
  const AddressList found =
      AddressesOf({address.host == "localhost" ? "127.0.0.1" : address.host, address.port}, AI_NUMERICHOST);
  if (!found) return Failure("cannot listen on {}: give a numeric address", address.Text());
  UniqueFd fd(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd.valid()) {
    return Failure("cannot listen on {}: {}; under systemd, install fleet.conf as a drop-in for ptop.service",
                   address.Text(), ErrnoText(errno));
  }
  const int on = 1;
  setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(fd.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return Failure("cannot listen on {}: {}", address.Text(), ErrnoText(errno));
  }
  sockaddr_in6 bound{};  // The port is in the same place for both families.
  socklen_t size = sizeof bound;
  getsockname(fd.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  address.port = ntohs(bound.sin6_port);
  return fd;
}

StatusOr<UniqueFd> ConnectOverTcp(const HostAndPort& address, const std::function<bool()>& cancelled) {
  const AddressList found = LookUpHost(address, cancelled);
  if (!found) return Failure("cannot connect: found no address for {}", address.host);
  int error = ETIMEDOUT;
  for (const addrinfo* next = found.get(); next != nullptr && !cancelled(); next = next->ai_next) {
    UniqueFd fd(socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    error = fd.valid() ? ConnectSocket(fd.get(), *next, cancelled) : errno;
    if (error != 0) continue;
    const int on = 1;
    setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return fd;
  }
  return Failure("cannot connect: {}", ErrnoText(error));
}

}  // namespace ptop
