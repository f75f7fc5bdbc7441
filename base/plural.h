#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace ptop {

// `sample` or `samples`, to follow a figure as it is written.
inline std::string NounAfter(std::string_view figure, std::string_view noun) {
  return fmt::format("{}{}", noun, figure == "1" ? "" : "s");
}

// `1 sample`, `2 samples`. The figure is a whole number, or text such as `12.3K`.
template <typename Figure>
std::string Quantity(const Figure& figure, std::string_view noun) {
  const std::string text = fmt::to_string(figure);
  return fmt::format("{} {}", text, NounAfter(text, noun));
}

}  // namespace ptop
