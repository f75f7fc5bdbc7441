#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace ptop {

inline bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Stops with an error once the output would pass `limit`.
StatusOr<std::string> Gunzip(std::string_view bytes, size_t limit);

}  // namespace ptop
