#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "net/address.h"
#include "net/connection.h"

struct ssl_ctx_st;
struct ssl_st;

namespace ptop {

// OpenSSL starts up only when one of these is loaded.
using TlsContext = std::shared_ptr<ssl_ctx_st>;
// For a server. PEM files: a chain, and a key without a pass phrase.
StatusOr<TlsContext> LoadTlsIdentity(const std::string& certificate_file, const std::string& key_file);
// For a client. `ca_file` is empty for the system's authorities.
StatusOr<TlsContext> LoadTlsAuthorities(const std::string& ca_file);

// A connection's bytes: plain at first, and through TLS after a handshake. The connection's deadline holds.
class Stream {
 public:
  explicit Stream(Connection& connection);

  Status AcceptTls(const TlsContext& identity);
  // Verifies the certificate and its name. If either is wrong the status is `unauthenticated`.
  Status StartTls(const TlsContext& authorities, const HostAndPort& server);

  // Zero at the end, the deadline or an error.
  size_t ReadSome(std::span<char> buffer);
  // A read has met the end that the peer sent, and not an error.
  bool ended() const;
  bool Write(std::string_view bytes);
  // Tells a TLS peer that nothing was cut off.
  void Finish();

 private:
  Status Wrap(const TlsContext& context);

  Connection& connection_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace ptop
