#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace ptop {

// .NET maps these, with their precompiled code.
bool IsDotnetAssembly(std::string_view path);
// The cause and its remedy, from what BinaryFinder::Search gave for a mapping's path.
std::string ExplainMissingFile(std::string_view path, const Status& status, bool live);

}  // namespace ptop
