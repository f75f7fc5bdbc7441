#pragma once

#include <regex.h>

#include <string>
#include <string_view>

#include "base/status.h"

namespace ptop {

// A POSIX extended regular expression, as perf takes them. One that is empty or invalid matches nothing.
class Pattern {
 public:
  explicit Pattern(std::string expression);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern();

  // An error for the user if it is invalid.
  Status Check(std::string_view option) const;
  bool Matches(const std::string& text) const;

 private:
  bool IsCompiled() const { return !expression_.empty() && error_ == 0; }

  std::string expression_;
  regex_t compiled_{};
  int error_ = 0;
};

}  // namespace ptop
