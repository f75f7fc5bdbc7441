#include "tests/support/scripted_server.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <cstdlib>

#include "base/status.h"

namespace ptop {

ScriptedServer::ScriptedServer(std::function<std::string(const std::string& request)> answer)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  EXPECT_EQ(getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  EXPECT_EQ(listen(listener_.get(), 16), 0);
  port_ = ntohs(address.sin_port);
  thread_ = std::thread(&ScriptedServer::Serve, this, std::move(answer));
}

ScriptedServer::ScriptedServer(const std::string& answer)
    : ScriptedServer([answer](const std::string&) { return answer; }) {}

ScriptedServer::~ScriptedServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::string ScriptedServer::Ok(const std::string& body) {
  return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
}

std::string ScriptedServer::Empty(int status, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} Whatever\r\n{}Content-Length: 0\r\n\r\n", status, headers);
}

std::vector<std::string> ScriptedServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void ScriptedServer::Serve(const std::function<std::string(const std::string&)>& answer) {
  std::vector<UniqueFd> stalled;
  for (UniqueFd peer; peer.Reset(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)), peer.valid();) {
    std::string request;
    for (char byte = 0; !request.ends_with("\r\n\r\n") && read(peer.get(), &byte, 1) == 1;) request += byte;
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(request);
    }
    const std::string reply = answer(request);
    const bool stalls = reply.ends_with(kStall);
    send(peer.get(), reply.data(), stalls ? reply.rfind(kStall) : reply.size(), MSG_NOSIGNAL);
    if (stalls) stalled.push_back(std::exchange(peer, {}));
    peer.Reset();
  }
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

}  // namespace ptop
