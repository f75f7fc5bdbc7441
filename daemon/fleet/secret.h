#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace ptop {

// A token or password. It has no way to be printed, and no error quotes it.
class Secret {
 public:
  // One line, in a file that only its owner and group can read.
  static StatusOr<Secret> Read(const std::string& path);

  // For an Authorization header: Basic if there is a user, else Bearer.
  std::string Authorization(const std::string& user) const;
  // Bearer, or Basic with any user. The time taken says nothing of the secret.
  bool Authorizes(std::string_view authorization) const;
  // Whether text from elsewhere repeats it, plainly or as it was sent.
  bool IsIn(std::string_view text, const std::string& user) const;

 private:
  std::string value_;
};

}  // namespace ptop
