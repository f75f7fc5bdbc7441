#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/status.h"
#include "daemon/fleet/network.h"
#include "daemon/socket/connection.h"

struct ssl_ctx_st;

// All of ptop's use of cpp-httplib.
namespace ptop::http {

using Fields = std::map<std::string, std::string>;

struct Request {
  std::string method;
  std::string path;
  Fields query;
  std::string authorization;
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;
};

using TlsIdentity = std::shared_ptr<ssl_ctx_st>;
// PEM files: a chain, and a key without a pass phrase.
StatusOr<TlsIdentity> LoadTlsIdentity(const std::string& certificate_file, const std::string& key_file);

// Answers one request, over TLS unless `tls` is null. It reads at most 16 KiB, and never a body.
void ServeOne(Connection& connection, const TlsIdentity& tls,
              const std::function<Response(const Request&)>& answer);

// Posts to one server. With TLS it verifies the certificate and the name. It follows no redirect and uses no
// proxy, so what it sends goes nowhere else. One thread at a time.
class Client {
 public:
  // `ca_file` is empty for the system's authorities.
  Client(const HostAndPort& server, bool tls, const std::string& ca_file);
  ~Client();

  // Gives up after `limit`, or soon after `cancelled` turns true. The answer keeps only Retry-After and the
  // start of its body.
  StatusOr<Response> Post(const std::string& path, const Fields& query, const Fields& headers,
                          const std::string& body, std::chrono::milliseconds limit,
                          const std::function<bool()>& cancelled);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptop::http
