#pragma once

#include <string>
#include <string_view>

namespace ptop {

enum class NameStyle {
  kRaw,    // As the symbol table has it.
  kPlain,  // Without parameters or Rust's hash, as perf prints it.
  kFull,   // With them, so that overloads differ.
};

// Demangles C++ and Rust (legacy and v0), keeping suffixes such as `@plt` and `.cold`. The result is
// SafeText.
std::string DisplayName(std::string_view symbol, NameStyle style = NameStyle::kPlain);

}  // namespace ptop
