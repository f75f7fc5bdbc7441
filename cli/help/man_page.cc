#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/help/help_text.h"
#include "version.h"

namespace ptop {
namespace {

// A line of text that roff takes as it is.
std::string Roff(std::string_view text) {
  const char* guard = text.starts_with('.') ? "\\&" : "";
  return guard + absl::StrReplaceAll(std::string(text), {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string ManName(const CommandInfo& info) { return absl::StrReplaceAll(Invocation(info), {{" ", "-"}}); }

std::string ManEntry(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", Roff(term), Roff(meaning));
}

// What holds for every command, and is said once.
std::string CommonManSections() {
  std::string text = ".SH COMMANDS\n";
  for (const CommandInfo& other : NamedCommands()) text += ManEntry(Invocation(other), other.summary);
  return text + ".SH EXIT STATUS\n" +
         Roff("0; 1 after a failure; 2 for wrong usage. With a COMMAND, that command's own.") +
         "\n.SH ENVIRONMENT\n" + ManEntry("PAGER", "Shows long reports on a terminal; less by default.") +
         ManEntry("PERF_CONFIG", "The only perfconfig file to read.") +
         ManEntry("DEBUGINFOD_URLS", "Servers to ask for debug files.") +
         ManEntry("NO_COLOR", "Turns colour off.") + ".SH FILES\n" +
         ManEntry("/etc/perfconfig, ~/.perfconfig", "Defaults, shared with perf. Options win over them.") +
         ManEntry("/usr/share/doc/ptop/", "The manual.");
}

}  // namespace

std::string ManPage(Command& command) {
  const CommandInfo info = command.Info();
  const std::string name = ManName(info);
  std::string page = fmt::format(".TH {} 1 \"\" \"ptop {}\" \"ptop manual\"\n.nh\n.ad l\n",
                                 Roff(absl::AsciiStrToUpper(name)), kVersion);
  page += fmt::format(".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n.SH DESCRIPTION\n", Roff(name),
                      Roff(info.summary), Roff(UsageLine(info)));
  for (const std::string_view paragraph : Split(info.description, '\n'))
    page += ".PP\n" + Roff(paragraph) + "\n";
  page += ".SH EXAMPLES\n";
  for (const CommandInfo::Example& example : info.examples)
    page += ManEntry(example.command, example.meaning);
  page += ".SH OPTIONS\n" + Roff(kOptionHabits) + "\n";
  for (const OptionGroup& group : DocumentedOptions(command)) {
    page += fmt::format(".SS {}\n", Roff(group.title));
    for (const Option& option : group.options) page += ManEntry(OptionHeading(option), option.help);
  }
  if (name == "ptop") page += CommonManSections();
  std::vector<std::string> others;
  for (const std::unique_ptr<Command>& other : AllCommands()) {
    if (other->Info().name != info.name)
      others.push_back(fmt::format("\\fB{}\\fR(1)", Roff(ManName(other->Info()))));
  }
  return page + fmt::format(".SH SEE ALSO\n{}\n", fmt::join(others, ",\n"));
}

}  // namespace ptop
