#include "cli/help/help_text.h"

#include "base/text.h"

namespace ptop {
namespace {

constexpr size_t kHelpWidth = 100;
constexpr size_t kOptionHelpColumn = 32;

// Adds words to a line that has begun, going on at `indent` in the lines after it.
std::string WrapAfter(std::string line, std::string_view words, size_t indent) {
  std::string text;
  for (const std::string_view word : Split(words, ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > kHelpWidth)
      text += std::exchange(line, {}) + '\n';
    line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
    line += word;
  }
  return text + line + '\n';
}

std::string HelpEntry(std::string_view heading, std::string_view meaning, size_t column) {
  const std::string start = fmt::format("  {}", heading);
  if (start.size() + 2 > column) return start + '\n' + WrapAfter("", meaning, column);
  return WrapAfter(start, meaning, column);
}

std::string ExamplesText(const CommandInfo& info) {
  size_t widest = 0;
  for (const CommandInfo::Example& example : info.examples) widest = std::max(widest, example.command.size());
  std::string text = "Examples:\n";
  for (const CommandInfo::Example& example : info.examples) {
    text += HelpEntry(example.command, example.meaning, widest + 5);
  }
  return text;
}

}  // namespace

std::string Invocation(const CommandInfo& info) {
  return info.name == AllCommands().front()->Info().name ? "ptop" : fmt::format("ptop {}", info.name);
}

std::string UsageLine(const CommandInfo& info) {
  return std::string(Trim(fmt::format("{} [OPTIONS] {}", Invocation(info), info.operands)));
}

std::string OptionHeading(const Option& option) {
  std::string heading = option.Spelling();
  if (option.letter != 0 && !option.name.empty()) heading = fmt::format("-{}, {}", option.letter, heading);
  if (option.kind == Option::Kind::kSwitch) return heading;
  if (option.kind == Option::Kind::kValue) return fmt::format("{} {}", heading, option.value_name);
  return fmt::format("{}{}{}]", heading, option.takes_next_word ? " [" : "[=", option.value_name);
}

std::vector<OptionGroup> DocumentedOptions(Command& command) {
  std::vector<OptionGroup> groups = AllOptionsOf(command);
  for (OptionGroup& group : groups) {
    std::erase_if(group.options, [](const Option& option) { return option.help.empty(); });
  }
  std::erase_if(groups, [](const OptionGroup& group) { return group.options.empty(); });
  return groups;
}

std::vector<CommandInfo> NamedCommands() {
  std::vector<CommandInfo> infos;
  for (const std::unique_ptr<Command>& command : AllCommands()) infos.push_back(command->Info());
  infos.erase(infos.begin());
  return infos;
}

std::string HelpText(Command& command) {
  const CommandInfo info = command.Info();
  std::string text = fmt::format("{}: {}\n\n{}\nUsage: {}\n", Invocation(info), info.summary,
                                 ExamplesText(info), UsageLine(info));
  for (const std::string_view paragraph : Split(info.description, '\n'))
    text += '\n' + WrapAfter("", paragraph, 0);
  if (Invocation(info) == "ptop") {
    text += "\nOther commands, each with its own --help:\n";
    for (const CommandInfo& other : NamedCommands()) {
      text += HelpEntry(Invocation(other), other.summary, kOptionHelpColumn / 2);
    }
  }
  for (const OptionGroup& group : DocumentedOptions(command)) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) {
      text += HelpEntry((option.letter != 0 ? "" : "    ") + OptionHeading(option), option.help,
                        kOptionHelpColumn);
    }
  }
  return fmt::format("{}\n{}\n", text, kOptionHabits);
}

}  // namespace ptop
