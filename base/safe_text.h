#pragma once

#include <string>
#include <string_view>

namespace ptop {

// Makes untrusted bytes fit to show: valid UTF-8 with no control or direction-changing characters.
// Each offending byte becomes `\xNN`, so that different names stay different. Safe text is unchanged.
std::string SafeText(std::string_view bytes);

}  // namespace ptop
