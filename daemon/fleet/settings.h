#pragma once

#include <map>
#include <string>

namespace ptop {

// Off while all are empty.
struct PullSettings {
  std::string listen;  // PORT, or ADDRESS:PORT.
  std::string secret_file;
  std::string certificate_file;
  std::string key_file;

  bool operator==(const PullSettings&) const = default;
};

// Off while `url` is empty.
struct PushSettings {
  std::string url;
  std::string secret_file;
  std::string user;  // With it the secret is a Basic password, and without it a Bearer token.
  std::string ca_file;
  std::string tenant;
  std::string application = "ptop";
  std::map<std::string, std::string> labels;  // `host` is the machine's name unless it is given.

  bool operator==(const PushSettings&) const = default;
};

}  // namespace ptop
