#pragma once

#include <memory>

#include "hists/names/code_inspector.h"

namespace ptop {

// Reads a running program's source files, from under its root and with no more rights than its owner has, as
// the program chose their paths. Null if the process is out of reach.
std::shared_ptr<CodeInspector> MakeSourceInspector(int tid);

}  // namespace ptop
