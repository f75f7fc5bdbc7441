#include "cli/help/help_command.h"

#include "cli/help/help_text.h"
#include "cli/options/values.h"
#include "cli/output/output.h"

namespace ptop {
namespace {

class HelpCommand : public Command {
 public:
  CommandInfo Info() const override {
    return {.name = "help",
            .summary = "print a command's help, its man page, or a shell's completions",
            .operands = "[COMMAND]",
            .description = "The man pages and completions that come with ptop are written by this command.",
            .examples = {{"ptop help report", "The same as ptop report --help"},
                         {"source <(ptop help --completion bash)", "Complete options in this shell"}}};
  }

  std::vector<OptionGroup> Options() override {
    const auto parse_shell = [](std::string_view text) {
      return ParseWord<Writer>(text, {{"bash", BashCompletion}, {"zsh", ZshCompletion}});
    };
    return {{"Output",
             {SwitchInto(0, "man", "Print the man page's source", man_),
              SwitchInto(0, "commands", "Print the names of the commands", names_),
              Valued(0, "completion", "bash|zsh", "Print that shell's completions",
                     Store(completion_, parse_shell))}}};
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    if (completion_ != nullptr) return PrintText(completion_());
    if (names_) {
      std::string names;
      for (const CommandInfo& info : NamedCommands()) names += fmt::format("{}\n", info.name);
      return PrintText(names);
    }
    const std::unique_ptr<Command> command =
        arguments.operands.empty() ? std::move(AllCommands().front()) : CommandNamed(arguments.operands[0]);
    if (!command) return UsageError("there is no command '{}'", arguments.operands[0]);
    return PrintText(man_ ? ManPage(*command) : HelpText(*command));
  }

 private:
  using Writer = std::string (*)();

  bool man_ = false;
  bool names_ = false;
  Writer completion_ = nullptr;
};

}  // namespace

std::unique_ptr<Command> MakeHelpCommand() { return std::make_unique<HelpCommand>(); }

}  // namespace ptop
