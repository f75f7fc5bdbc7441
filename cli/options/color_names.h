#pragma once

#include <string_view>

#include "base/status.h"
#include "ui/terminal/color_scheme.h"

namespace ptop {

// `red, default`, as perfconfig has it: a foreground, and perhaps a background.
StatusOr<ColorPair> ParseColorPair(std::string_view text);

}  // namespace ptop
