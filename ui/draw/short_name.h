#pragma once

#include <string>
#include <string_view>

namespace ptop {

// Fits a demangled C++ or Rust name into `cells`, giving up first what says least: inner template arguments,
// then outer ones, then namespaces, then the end of the parameters. The function's own name goes last.
std::string ShortName(std::string_view name, int cells);

}  // namespace ptop
