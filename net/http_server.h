#pragma once

#include <functional>
#include <string>

#include "net/connection.h"
#include "net/http_message.h"
#include "net/stream.h"
#include "net/url.h"

namespace ptop::http {

struct Request {
  std::string method;
  std::string path;
  UrlQuery query;
  std::string authorization;
};

// Answers one request, over TLS unless `identity` is null. It takes at most 16 KiB, and never a body.
void ServeOne(Connection& connection, const TlsContext& identity,
              const std::function<Response(const Request&)>& answer);

}  // namespace ptop::http
