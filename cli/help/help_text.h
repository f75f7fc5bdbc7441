#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace ptop {

inline constexpr char kOptionHabits[] =
    "--no-NAME turns a switch off. A long option may be cut short while it stays unique.";

// `ptop report`; plain `ptop` for the command that needs no name.
std::string Invocation(const CommandInfo& info);
std::string UsageLine(const CommandInfo& info);
// `-F, --freq HZ`.
std::string OptionHeading(const Option& option);
// Without the options that have no help.
std::vector<OptionGroup> DocumentedOptions(Command& command);
// The commands that need their name.
std::vector<CommandInfo> NamedCommands();

std::string HelpText(Command& command);
std::string ManPage(Command& command);
std::string BashCompletion();
std::string ZshCompletion();

}  // namespace ptop
