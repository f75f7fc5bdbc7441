#include "cli/attach_command.h"
#include "cli/command.h"
#include "cli/daemon_command.h"
#include "cli/diff_command.h"
#include "cli/help/help_command.h"
#include "cli/list_command.h"
#include "cli/live_command.h"
#include "cli/report_command.h"

namespace ptop {

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(MakeLiveCommand());
  commands.push_back(MakeReportCommand());
  commands.push_back(MakeDiffCommand());
  commands.push_back(MakeDaemonCommand());
  commands.push_back(MakeAttachCommand());
  commands.push_back(MakeListCommand());
  commands.push_back(MakeHelpCommand());
  return commands;
}

}  // namespace ptop
