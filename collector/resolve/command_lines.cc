#include "collector/resolve/command_lines.h"

#include <string>
#include <utility>

#include "collector/proc/proc_files.h"

namespace ptop {

void LearnCommandLine(Process& process) {
  if (process.command_line_reading == Process::Reading::kDone || process.pid <= 0) return;
  process.command_line_reading = Process::Reading::kFailed;
  std::string text = ReadCommandLine(process.proc_tid);
  // /proc speaks of the present, which may be an exec later than the records.
  if (text.empty() || ReadTaskName(process.pid) != process.name.text()) return;
  process.command_line = CachedName(std::move(text));
  process.command_line_reading = Process::Reading::kDone;
}

CachedName& CommandLineOf(Process& process) {
  if (process.command_line_reading == Process::Reading::kUntried) LearnCommandLine(process);
  if (!process.command_line) process.command_line = CachedName("[" + process.name.text() + "]");
  return *process.command_line;
}

}  // namespace ptop
