#include "cli/command.h"

#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <new>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/environment.h"
#include "cli/help/help_text.h"
#include "cli/logging.h"
#include "cli/output/output.h"
#include "cli/signals.h"
#include "version.h"

namespace ptop {
namespace {

constexpr int kFailureStatus = 1;
constexpr int kUsageStatus = 2;

StatusOr<int> ParseAndRun(Command& command, const std::vector<std::string>& words) {
  const CommandInfo info = command.Info();
  const std::vector<OptionGroup> options = AllOptionsOf(command);
  ASSIGN_OR_RETURN(const Arguments arguments, ParseArguments(words, options, info.operand_style));
  if (arguments.Last("help")) return PrintText(HelpText(command));
  if (arguments.Last("version")) return PrintText(fmt::format("ptop {}\n", kVersion));
  RETURN_IF_ERROR(command.ReadConfig(arguments));
  RETURN_IF_ERROR(arguments.Apply());
  if (info.operands.empty() && !arguments.operands.empty()) {
    return UsageError("unexpected argument '{}'", arguments.operands.front());
  }
  return command.Run(arguments);
}

// An allocation can fail on any thread. Aborting lets the terminal view restore the terminal.
[[noreturn]] void ExplainAndAbort() {
  try {
    if (const std::exception_ptr cause = std::current_exception()) std::rethrow_exception(cause);
  } catch (const std::bad_alloc&) {
    WriteAll(STDERR_FILENO,
             "ptop: out of memory; raise its limit, or ask for less with --max-stack or --time\n")
        .IgnoreError();
  } catch (const std::exception& error) {
    Log(LogLevel::kError, "internal error: {}", error.what());
  }
  std::abort();
}

}  // namespace

std::unique_ptr<Command> CommandNamed(std::string_view name) {
  for (std::unique_ptr<Command>& command : AllCommands()) {
    if (command->Info().name == name) return std::move(command);
  }
  return nullptr;
}

std::vector<OptionGroup> AllOptionsOf(Command& command) {
  std::vector<OptionGroup> groups = command.Options();
  groups.push_back(
      {"General",
       {Switch('v', "verbose", "Say more on standard error, and show whole paths", SetVerboseLogging),
        Switch('h', "help", "Print this help", [](bool) {}),
        Switch('V', "version", "Print the version", [](bool) {})}});
  return groups;
}

int RunCommandLine(std::vector<std::string> words) {
  ReserveStandardDescriptors();
  StartLogging();
  SurviveClosedPipes();
  std::set_terminate(ExplainAndAbort);
  std::unique_ptr<Command> command = words.empty() ? nullptr : CommandNamed(words.front());
  if (command) {
    words.erase(words.begin());
  } else {
    command = std::move(AllCommands().front());
  }
  const StatusOr<int> result = ParseAndRun(*command, words);
  if (result.ok()) return *result;
  if (IsClosedPipe(result.status())) return 0;
  const std::string message = MessageOf(result.status());
  for (const std::string_view line : Split(message, '\n')) LogLine(LogLevel::kError, line);
  if (!IsUsageError(result.status())) return kFailureStatus;
  Log(LogLevel::kError, "see '{} --help'", Invocation(command->Info()));
  return kUsageStatus;
}

}  // namespace ptop
