#include "daemon/fleet/http.h"

#include <httplib.h>
#include <poll.h>

#include <future>

namespace ptop::http {
namespace {

constexpr size_t kMaxRequestBytes = 16 << 10;
constexpr size_t kMaxKeptBodyBytes = 16 << 10;
constexpr time_t kConnectSeconds = 10;

std::string TlsError() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return ErrnoText(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason ? reason : "it is not valid";
}

// httplib's own streams limit neither a request's size nor the time that it takes.
class BoundedStream : public httplib::Stream {
 public:
  BoundedStream(Connection& connection, SSL_CTX* tls)
      : connection_(connection), ssl_(tls ? SSL_new(tls) : nullptr, SSL_free), secure_(tls != nullptr) {}

  bool Handshake() {
    if (!secure_) return true;
    return ssl_ && SSL_set_fd(ssl_.get(), socket()) == 1 &&
           Retrying([&] { return SSL_accept(ssl_.get()); }) > 0;
  }
  void Finish() {
    if (secure_) SSL_shutdown(ssl_.get());
  }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return connection_.fd(); }

  ssize_t read(char* data, size_t size) override {
    if (taken_ == filled_ && filled_ < input_.size()) {
      const std::span<char> room = std::span(input_).subspan(filled_);
      filled_ += secure_ ? Retrying([&] { return SSL_read(ssl_.get(), room.data(), room.size()); })
                         : connection_.ReadSome(room);
    }
    const size_t count = std::min(size, filled_ - taken_);
    std::copy_n(input_.data() + std::exchange(taken_, taken_ + count), count, data);
    return count == 0 ? -1 : static_cast<ssize_t>(count);
  }

  ssize_t write(const char* data, size_t size) override {
    const bool written = secure_ ? Retrying([&] { return SSL_write(ssl_.get(), data, size); }) > 0
                                 : connection_.Write({data, size});
    return written ? static_cast<ssize_t>(size) : -1;
  }

 private:
  // Zero on failure.
  size_t Retrying(const std::function<int()>& call) {
    while (true) {
      const int result = call();
      if (result > 0) return result;
      const int error = SSL_get_error(ssl_.get(), result);
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return 0;
      if (!connection_.Await(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT)) return 0;
    }
  }

  Connection& connection_;
  const std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  const bool secure_;
  std::array<char, kMaxRequestBytes> input_{};
  size_t filled_ = 0;
  size_t taken_ = 0;
};

class RequestReader : public httplib::Server {
 public:
  using httplib::Server::process_request;
};

}  // namespace

StatusOr<TlsIdentity> LoadTlsIdentity(const std::string& certificate_file, const std::string& key_file) {
  TlsIdentity tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!tls) return Failure("cannot set up TLS: {}", TlsError());
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_session_cache_mode(tls.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });  // Never prompt.
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) != 1) {
    return Failure("cannot use {} as a PEM certificate: {}", certificate_file, TlsError());
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return Failure("cannot use {} as the certificate's PEM key: {}", key_file, TlsError());
  }
  return tls;
}

void ServeOne(Connection& connection, const TlsIdentity& tls,
              const std::function<Response(const Request&)>& answer) {
  BoundedStream stream(connection, tls.get());
  if (!stream.Handshake()) return;
  RequestReader reader;
  reader.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    Response ours = answer({request.method,
                            request.path,
                            {request.params.begin(), request.params.end()},
                            request.get_header_value("Authorization")});
    response.status = ours.status;
    response.headers.insert(ours.headers.begin(), ours.headers.end());
    response.body = std::move(ours.body);
    return httplib::Server::HandlerResponse::Handled;
  });
  bool closed = false;
  // Ranges would let a request multiply the answer's size.
  reader.process_request(stream, true, closed, [](httplib::Request& request) { request.ranges.clear(); });
  stream.Finish();
}

struct Client::State {
  std::unique_ptr<httplib::ClientImpl> client;
  httplib::SSLClient* secure = nullptr;

  Status Explain(httplib::Error error) const {
    switch (error) {
      case httplib::Error::SSLServerVerification: {
        const long result = secure->get_openssl_verify_result();
        return Failure(
            "its certificate is not trusted ({}); check url and ca-file",
            result == X509_V_OK ? "it is for another name" : X509_verify_cert_error_string(result));
      }
      case httplib::Error::SSLLoadingCerts:
        return Failure("ca-file holds no certificates");
      case httplib::Error::SSLConnection:
        return Failure("the TLS handshake failed");
      case httplib::Error::Connection:
      case httplib::Error::ConnectionTimeout:
        return Failure("cannot connect");
      default:
        return Failure("the connection broke");
    }
  }
};

Client::Client(const HostAndPort& server, bool tls, const std::string& ca_file)
    : state_(std::make_unique<State>()) {
  if (tls) {
    auto secure = std::make_unique<httplib::SSLClient>(server.host, server.port);
    SSL_CTX_set_min_proto_version(secure->ssl_context(), TLS1_2_VERSION);
    secure->enable_server_certificate_verification(true);
    secure->set_ca_cert_path(ca_file);
    state_->secure = secure.get();
    state_->client = std::move(secure);
  } else {
    state_->client = std::make_unique<httplib::ClientImpl>(server.host, server.port);
  }
  state_->client->set_connection_timeout(kConnectSeconds);
  state_->client->set_decompress(false);
  state_->client->set_url_encode(false);
}

Client::~Client() = default;

StatusOr<Response> Client::Post(const std::string& path, const Fields& query, const Fields& headers,
                                const std::string& body, std::chrono::milliseconds limit,
                                const std::function<bool()>& cancelled) {
  Response response{.status = 0, .headers = {{"Retry-After", ""}}};
  httplib::Request request;
  request.method = "POST";
  request.path = httplib::append_query_params(path, {query.begin(), query.end()});
  request.headers.insert(headers.begin(), headers.end());
  request.body = body;
  request.response_handler = [&](const httplib::Response& theirs) {
    response.status = theirs.status;
    response.headers["Retry-After"] = theirs.get_header_value("Retry-After");
    return true;
  };
  request.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
    response.body.append(data, size);
    return response.body.size() < kMaxKeptBodyBytes;
  };
  httplib::ClientImpl& client = *state_->client;
  client.set_read_timeout(2 * limit);
  client.set_write_timeout(2 * limit);
  // httplib times each read, not the whole exchange.
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::future<httplib::Result> sending = std::async(std::launch::async, [&] { return client.send(request); });
  bool stopped = false;
  while (sending.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    stopped |= cancelled() || std::chrono::steady_clock::now() >= deadline;
    if (stopped) client.stop();
  }
  const httplib::Result result = sending.get();
  if (result) response.status = result->status;
  if (response.status != 0) return response;
  return stopped ? Failure("it did not answer in time") : state_->Explain(result.error());
}

}  // namespace ptop::http
