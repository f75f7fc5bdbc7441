#pragma once

#include <span>
#include <string>

#include "hists/tables/table.h"

namespace ptop {

// One line, with its newline.
std::string ToJson(std::span<const Table> tables);

}  // namespace ptop
