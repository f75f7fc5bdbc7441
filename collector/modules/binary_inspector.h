#pragma once

#include <memory>

#include "hists/names/code_inspector.h"
#include "symbols/binary.h"

namespace ptop {

// Cheap: it shares the binary's open files, later downloads included, and reads nothing until it is asked.
std::shared_ptr<CodeInspector> MakeInspector(const Binary& binary);

}  // namespace ptop
