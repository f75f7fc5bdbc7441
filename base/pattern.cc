#include "base/pattern.h"

#include <array>
#include <utility>

#include "base/safe_text.h"

namespace ptop {

Pattern::Pattern(std::string expression) : expression_(std::move(expression)) {
  if (!expression_.empty()) error_ = regcomp(&compiled_, expression_.c_str(), REG_EXTENDED | REG_NOSUB);
}

Pattern::~Pattern() {
  if (IsCompiled()) regfree(&compiled_);
}

Status Pattern::Check(std::string_view option) const {
  if (error_ == 0) return OkStatus();
  std::array<char, 128> reason{};
  regerror(error_, &compiled_, reason.data(), reason.size());
  return UsageError("{} takes a regular expression, and '{}' is not one: {}", option, SafeText(expression_),
                    reason.data());
}

bool Pattern::Matches(const std::string& text) const {
  return IsCompiled() && regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace ptop
