#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/unique_fd.h"

namespace ptop {

// Listens on loopback, and answers the head of each HTTP request with exactly the bytes that `answer` gives.
class ScriptedServer {
 public:
  // At the end of an answer: keep the connection open, and send nothing more.
  static constexpr char kStall[] = "<stall>";

  explicit ScriptedServer(std::function<std::string(const std::string& request)> answer);
  explicit ScriptedServer(const std::string& answer);
  ~ScriptedServer();

  static std::string Ok(const std::string& body);
  static std::string Empty(int status, const std::string& headers = "");

  int port() const { return port_; }
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  std::vector<std::string> requests() const;

 private:
  void Serve(const std::function<std::string(const std::string&)>& answer);

  UniqueFd listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

// Sets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace ptop
