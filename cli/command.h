#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "cli/options/arguments.h"
#include "cli/options/option.h"

namespace ptop {

// The text of a command's --help and man page, other than its options.
struct CommandInfo {
  struct Example {
    std::string_view command;
    std::string_view meaning;
  };

  std::string_view name;
  std::string_view summary;   // One line, without a full stop.
  std::string_view operands;  // As the usage line shows them. Empty if it takes none.
  OperandStyle operand_style = OperandStyle::kAmongOptions;
  std::string_view description;  // Paragraphs, one on each line.
  std::vector<Example> examples;
};

// One of `ptop NAME`. The calls come in this order, and the command line's options are set before Run.
class Command {
 public:
  virtual ~Command() = default;

  virtual CommandInfo Info() const = 0;
  // They write into this object. --help, --version and --verbose are added to them.
  virtual std::vector<OptionGroup> Options() = 0;
  virtual Status ReadConfig(const Arguments& /*arguments*/) { return OkStatus(); }
  // Gives the exit status.
  virtual StatusOr<int> Run(const Arguments& arguments) = 0;
};

// The first is the one that runs when none is named.
std::vector<std::unique_ptr<Command>> AllCommands();
// Null if there is none of that name.
std::unique_ptr<Command> CommandNamed(std::string_view name);
// With those that every command has.
std::vector<OptionGroup> AllOptionsOf(Command& command);

// All of ptop, given the words after its name. Gives the exit status.
int RunCommandLine(std::vector<std::string> words);

}  // namespace ptop
