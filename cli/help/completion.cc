#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/help/help_text.h"

namespace ptop {
namespace {

// How each shell completes a kind of value.
struct ValueCompleter {
  std::string bash;  // Arguments for compgen.
  std::string zsh;   // An action for _arguments.
};

ValueCompleter CompleterOf(std::string_view value_name) {
  if (value_name == "FILE" || value_name == "PATH") return {"-f", "_files"};
  if (value_name == "DIR") return {"-d", "_files -/"};
  if (value_name == "USER") return {"-u", "_users"};
  if (value_name == "PIDS") return {"-W \"$(cd /proc && echo [0-9]*)\"", "_pids"};
  if (value_name == "EVENT") {
    return {"-W \"$(ptop list --names 2>/dev/null)\"", "{compadd -- $(ptop list --names 2>/dev/null)}"};
  }
  if (value_name.find('|') == std::string_view::npos) return {"-W ''", " "};
  const std::string words = fmt::format("{}", fmt::join(Split(value_name, '|'), " "));
  return {fmt::format("-W '{}'", words), fmt::format("({})", words)};
}

std::vector<Option> CompletedOptions(Command& command) {
  std::vector<Option> options;
  for (const OptionGroup& group : DocumentedOptions(command)) {
    options.insert(options.end(), group.options.begin(), group.options.end());
  }
  return options;
}

std::vector<std::string> SpellingsOf(const Option& option) {
  std::vector<std::string> spellings = {option.Spelling()};
  if (option.letter != 0 && !option.name.empty()) spellings.push_back({'-', option.letter});
  return spellings;
}

bool IsWorthNegating(const Option& option) {
  return option.kind == Option::Kind::kSwitch && option.help.find("; on ") != std::string_view::npos;
}

// `case` branches for every command; the one that needs no name comes last, and matches anything.
std::string CommandBranches(std::string (*body)(Command&)) {
  std::vector<std::unique_ptr<Command>> commands = AllCommands();
  std::string text;
  for (size_t i = 1; i <= commands.size(); ++i) {
    Command& command = *commands[i % commands.size()];
    text +=
        fmt::format("    {})\n{}      ;;\n", i < commands.size() ? command.Info().name : "*", body(command));
  }
  return text;
}

std::string CommandNames() {
  std::vector<std::string_view> names;
  for (const std::unique_ptr<Command>& command : AllCommands()) names.push_back(command->Info().name);
  return fmt::format("{}", fmt::join(names, " "));
}

std::string BashBranch(Command& command) {
  std::vector<std::string> names;
  std::string values;
  for (const Option& option : CompletedOptions(command)) {
    names.push_back(option.Spelling());
    if (IsWorthNegating(option)) names.push_back("--" + option.NegatedName());
    if (option.kind != Option::Kind::kValue) continue;
    values += fmt::format("        {}) how=({}) ;;\n", fmt::join(SpellingsOf(option), " | "),
                          CompleterOf(option.value_name).bash);
  }
  const CommandInfo info = command.Info();
  return fmt::format("      options='{}'\n      operands=({})\n      case $previous in\n{}      esac\n",
                     fmt::join(names, " "),
                     info.operand_style == OperandStyle::kCommandLine ? "-c"
                     : info.operands.empty()                          ? "-W ''"
                                                                      : "-f",
                     values);
}

std::string ZshSpec(const Option& option, const std::string& spelling) {
  const std::string help =
      absl::StrReplaceAll(std::string(option.help), {{"'", "'\\''"}, {"[", "\\["}, {"]", "\\]"}});
  if (option.kind == Option::Kind::kSwitch) return fmt::format("'{}[{}]'", spelling, help);
  const bool is_long = spelling.starts_with("--");
  const bool optional = option.kind == Option::Kind::kOptionalValue;
  const char* target_events = optional ? (is_long ? "=-" : "-") : (is_long ? "=" : "+");
  return fmt::format("'*{}{}[{}]:{}{}:{}'", spelling, target_events, help, optional ? ":" : "",
                     option.value_name, CompleterOf(option.value_name).zsh);
}

std::string ZshBranch(Command& command) {
  const CommandInfo info = command.Info();
  const bool runs_command = info.operand_style == OperandStyle::kCommandLine;
  std::vector<std::string> specs;
  for (const Option& option : CompletedOptions(command)) {
    for (const std::string& spelling : SpellingsOf(option)) specs.push_back(ZshSpec(option, spelling));
    if (IsWorthNegating(option)) specs.push_back(fmt::format("'--{}'", option.NegatedName()));
  }
  if (!info.operands.empty()) specs.emplace_back(runs_command ? "'*::command:_normal'" : "'*:file:_files'");
  return fmt::format("      _arguments -s -S \\\n        {}\n", fmt::join(specs, " \\\n        "));
}

}  // namespace

std::string BashCompletion() {
  return fmt::format(R"(# bash completion for ptop
_ptop() {{
  local current=$2 previous=$3 options operands how=() i
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -- ]] || continue
    declare -F _command_offset >/dev/null && _command_offset $((i + 1))
    return
  done
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((${{#how[@]}} == 0)); then
    if [[ $current == -* ]]; then
      how=(-W "$options")
    elif ((COMP_CWORD == 1)); then
      how=(-W '{}')
    else
      how=("${{operands[@]}}")
    fi
  fi
  [[ ${{how[0]}} == -[fdc] ]] && compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen "${{how[@]}}" -- "$current")
}}
complete -F _ptop ptop
)",
                     CommandBranches(BashBranch), CommandNames());
}

std::string ZshCompletion() {
  return fmt::format(R"(#compdef ptop
local -a names=({})
local name=
if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
  compadd -a names && return
elif ((${{names[(Ie)$words[2]]}})); then
  name=$words[2]
  shift words
  ((CURRENT--))
fi
case $name in
{}esac
)",
                     CommandNames(), CommandBranches(ZshBranch));
}

}  // namespace ptop
