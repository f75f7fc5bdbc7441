#include "cli/options/color_names.h"

#include "base/text.h"
#include "cli/options/values.h"

namespace ptop {
namespace {

// The names are S-Lang's, which perf draws with.
StatusOr<short> ParseColorName(std::string_view text) {
  constexpr std::string_view kNumbered = "color";
  if (text.starts_with(kNumbered)) return ParseNumberBetween(text.substr(kNumbered.size()), 0, 255);
  ASSIGN_OR_RETURN(const size_t place,
                   FindWord(text, {"default", "black", "red", "green", "brown", "blue", "magenta", "cyan",
                                   "lightgray", "gray", "brightred", "brightgreen", "yellow", "brightblue",
                                   "brightmagenta", "brightcyan", "white"}));
  return static_cast<short>(place - 1);
}

}  // namespace

StatusOr<ColorPair> ParseColorPair(std::string_view text) {
  const size_t comma = text.find(',');
  ColorPair pair;
  ASSIGN_OR_RETURN(pair.foreground, ParseColorName(Trim(text.substr(0, comma))));
  if (comma == std::string_view::npos) return pair;
  ASSIGN_OR_RETURN(pair.background, ParseColorName(Trim(text.substr(comma + 1))));
  return pair;
}

}  // namespace ptop
