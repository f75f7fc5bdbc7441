#pragma once

#include <string>
#include <string_view>

namespace ptop {

enum class NameStyle {
  kRaw,        // As the symbol table has it.
  kPlain,      // Without parameters or Rust's hash, as perf prints it.
  kFull,       // With them, and with return types.
  kSignature,  // Plain, but with the parameters that tell overloads apart.
};

// Joins the symbols of functions that a linker has folded into one, as in `area|volume`.
inline constexpr char kFoldedSeparator = '|';

// Demangles C++, Rust (legacy and v0), D and OCaml, keeping suffixes such as `@plt` and `.cold`, but not the
// numbers that link-time optimisation adds. An Ada symbol looks like one of C, so its module's `language`
// must say so. The result is SafeText.
std::string DisplayName(std::string_view symbol, NameStyle style = NameStyle::kPlain,
                        std::string_view language = {});
// By its prefix alone.
bool LooksMangled(std::string_view symbol);
// Whether its language lets functions differ only in their parameters.
bool MayBeOverloaded(std::string_view symbol);

}  // namespace ptop
