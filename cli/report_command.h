#pragma once

#include <memory>

#include "cli/command.h"

namespace ptop {

std::unique_ptr<Command> MakeReportCommand();

}  // namespace ptop
