#include "net/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cstring>

namespace ptop {
namespace {

std::string TakeTlsError() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(error) == ERR_LIB_SYS) return ErrnoText(ERR_GET_REASON(error));
  const char* reason = error == 0 ? "the connection broke" : ERR_reason_error_string(error);
  return reason ? reason : "it is not valid";
}

StatusOr<TlsContext> NewTlsContext(const SSL_METHOD* method) {
  TlsContext tls(SSL_CTX_new(method), SSL_CTX_free);
  if (!tls) return Failure("cannot set up TLS: {}", TakeTlsError());
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_session_cache_mode(tls.get(), SSL_SESS_CACHE_OFF);
  return tls;
}

// OpenSSL's own socket BIO has no deadline, and raises SIGPIPE.
const BIO_METHOD* ConnectionBioMethod() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "connection");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* data, size_t size, size_t* count) -> int {
      *count = static_cast<Connection*>(BIO_get_data(bio))->ReadSome({data, size});
      return *count != 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* data, size_t size, size_t* count) -> int {
      *count = static_cast<Connection*>(BIO_get_data(bio))->Write({data, size}) ? size : 0;
      return *count != 0;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long { return command == BIO_CTRL_FLUSH; });
    return made;
  }();
  return method;
}

}  // namespace

StatusOr<TlsContext> LoadTlsIdentity(const std::string& certificate_file, const std::string& key_file) {
  ASSIGN_OR_RETURN(TlsContext tls, NewTlsContext(TLS_server_method()));
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });  // Never prompt.
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) != 1) {
    return Failure("cannot use {} as a PEM certificate: {}", certificate_file, TakeTlsError());
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return Failure("cannot use {} as the certificate's PEM key: {}", key_file, TakeTlsError());
  }
  return tls;
}

StatusOr<TlsContext> LoadTlsAuthorities(const std::string& ca_file) {
  ASSIGN_OR_RETURN(TlsContext tls, NewTlsContext(TLS_client_method()));
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  if (!ca_file.empty()) {
    if (SSL_CTX_load_verify_locations(tls.get(), ca_file.c_str(), nullptr) == 1) return tls;
    return Failure("{} holds no certificates: {}", ca_file, TakeTlsError());
  }
  SSL_CTX_set_default_verify_paths(tls.get());
  return tls;
}

Stream::Stream(Connection& connection) : connection_(connection), ssl_(nullptr, SSL_free) {}

Status Stream::Wrap(const TlsContext& context) {
  ERR_clear_error();
  ssl_.reset(SSL_new(context.get()));
  BIO* const bio = ssl_ ? BIO_new(ConnectionBioMethod()) : nullptr;
  if (!bio) return Failure("cannot set up TLS: {}", TakeTlsError());
  BIO_set_data(bio, &connection_);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  return OkStatus();
}

Status Stream::AcceptTls(const TlsContext& identity) {
  RETURN_IF_ERROR(Wrap(identity));
  return SSL_accept(ssl_.get()) == 1 ? OkStatus() : Failure("the TLS handshake failed: {}", TakeTlsError());
}

Status Stream::StartTls(const TlsContext& authorities, const HostAndPort& server) {
  RETURN_IF_ERROR(Wrap(authorities));
  SSL* const ssl = ssl_.get();
  X509_VERIFY_PARAM* const wanted = SSL_get0_param(ssl);
  X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const char* const host = server.host.c_str();
  const bool named = server.IsNumeric() ? X509_VERIFY_PARAM_set1_ip_asc(wanted, host) == 1
                                        : X509_VERIFY_PARAM_set1_host(wanted, host, std::strlen(host)) == 1 &&
                                              SSL_set_tlsext_host_name(ssl, host) == 1;
  if (named && SSL_connect(ssl) == 1) return OkStatus();
  const long verdict = SSL_get_verify_result(ssl);
  if (verdict == X509_V_OK) return Failure("the TLS handshake failed: {}", TakeTlsError());
  const bool misnamed = verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
  return absl::UnauthenticatedError(
      fmt::format("its certificate is not trusted ({})",
                  misnamed ? "it is for another name" : X509_verify_cert_error_string(verdict)));
}

size_t Stream::ReadSome(std::span<char> buffer) {
  if (!ssl_) return connection_.ReadSome(buffer);
  size_t count = 0;
  return SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count) == 1 ? count : 0;
}

bool Stream::ended() const {
  return ssl_ ? (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0 : connection_.ended();
}

bool Stream::Write(std::string_view bytes) {
  if (!ssl_) return connection_.Write(bytes);
  size_t count = 0;
  return bytes.empty() || SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) == 1;
}

void Stream::Finish() {
  if (ssl_) SSL_shutdown(ssl_.get());
}

}  // namespace ptop
