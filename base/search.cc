#include "base/search.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace ptop {

bool ContainsSmartCase(std::string_view text, std::string_view typed) {
  if (typed.empty() || std::any_of(typed.begin(), typed.end(), absl::ascii_isupper)) {
    return text.find(typed) != std::string_view::npos;
  }
  const auto same_letter = [](char in_text, char lower) { return absl::ascii_tolower(in_text) == lower; };
  return std::search(text.begin(), text.end(), typed.begin(), typed.end(), same_letter) != text.end();
}

}  // namespace ptop
