#include "collector/proc/task_status.h"

#include "base/files.h"
#include "base/text.h"

namespace ptop {

std::optional<TaskStatus> ReadTaskStatus(int tid) {
  const std::string text = ReadFile(fmt::format("/proc/{}/status", tid)).value_or("");
  TaskStatus status;
  for (const std::string_view line : Split(text, '\n')) {
    const std::string_view key = line.substr(0, line.find(':'));
    const std::string_view value = Trim(line.substr(line.find(':') + 1));
    // The last user id is the one that new files get, and the last process id is the innermost.
    const std::string_view last = value.substr(value.rfind('\t') + 1);
    if (key == "Name") status.name = value;
    if (key == "State" && !value.empty()) status.state = value[0];
    if (key == "Tgid") status.pid = status.inner_pid = ParseInteger<int>(last).value_or(-1);
    if (key == "NStgid") status.inner_pid = ParseInteger<int>(last).value_or(status.pid);
    if (key == "Pid" || key == "NSpid") status.inner_tid = ParseInteger<int>(last).value_or(-1);
    if (key == "Gid") status.file_group = ParseInteger<gid_t>(last).value_or(0);
    if (key == "PPid") status.parent_pid = ParseInteger<int>(last).value_or(-1);
    if (key == "Threads") status.threads = ParseInteger<int>(last).value_or(0);
    if (key.ends_with("voluntary_ctxt_switches")) status.switches += ParseInteger<uint64_t>(last).value_or(0);
    if (key == "Uid") status.file_owner = ParseInteger<uid_t>(last).value_or(0);
  }
  return status.pid < 0 ? std::nullopt : std::optional(status);
}

std::optional<AddressSpaceMarks> ReadAddressSpaceMarks(int tid) {
  const std::string text = ReadFile(fmt::format("/proc/{}/stat", tid)).value_or("");
  const std::vector<std::string_view> after_name =
      Split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  // As proc(5) numbers them.
  const auto field = [&](size_t number) {
    return number - 3 < after_name.size() ? ParseInteger<uint64_t>(after_name[number - 3]).value_or(0) : 0;
  };
  const AddressSpaceMarks marks{field(26), field(27), field(28)};
  return marks.start_stack != 0 ? std::optional(marks) : std::nullopt;
}

}  // namespace ptop
