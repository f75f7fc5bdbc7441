#include "collector/proc/proc_files.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "collector/proc/process_stat.h"
#include "collector/proc/task_status.h"

namespace ptop {
namespace {

std::string ReadTaskFile(int tid, std::string_view name) {
  return ReadFile(fmt::format("/proc/{}/{}", tid, name)).value_or("");
}

std::string_view TakeUpTo(char end, std::string_view& line) {
  const std::string_view field = line.substr(0, line.find(end));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

std::string ReadMapsLines(int tid, bool with_data) {
  constexpr size_t kMostKeptBytes = size_t{4} << 20;
  constexpr size_t kMostReadBytes = size_t{32} << 20;
  const UniqueFd file(open(fmt::format("/proc/{}/maps", tid).c_str(), O_RDONLY | O_CLOEXEC));
  std::string kept, unfinished, skipped;
  bool after_loose_code = false;
  std::array<char, 16 << 10> block;
  for (size_t total = 0; total < kMostReadBytes && kept.size() < kMostKeptBytes;) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count <= 0) break;
    total += count;
    std::string_view rest = unfinished.append(block.data(), count);
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
      const std::string_view line = rest.substr(0, end + 1);
      const size_t execute_flag = line.find(' ') + 3;
      const bool is_code = execute_flag < end && line[execute_flag] == 'x';
      const bool has_file = line.find('/') != line.npos && !line.ends_with(" (deleted)\n");
      // Text that was moved out of its file is known by the file's other parts.
      const bool follows_loose_code = std::exchange(after_loose_code, is_code && !has_file);
      if (after_loose_code) kept += skipped;
      const bool keeps = with_data || is_code || (has_file && follows_loose_code);
      if (keeps) kept += line;
      skipped = !keeps && has_file ? line : "";
    }
    unfinished.erase(0, unfinished.size() - rest.size());
  }
  return kept;
}

}  // namespace

std::optional<MountFacts> ReadMount(int pid, uint64_t mount_id) {
  const std::string text = ReadTaskFile(pid, "mountinfo");
  for (std::string_view line : Split(text, '\n')) {
    if (ParseInteger<uint64_t>(TakeUpTo(' ', line)) != mount_id) continue;
    TakeUpTo(' ', line);
    const uint32_t major_number = ParseInteger<uint32_t>(TakeUpTo(':', line)).value_or(0);
    const uint32_t minor_number = ParseInteger<uint32_t>(TakeUpTo(' ', line)).value_or(0);
    return MountFacts{makedev(major_number, minor_number), line.find(" - overlay ") != line.npos};
  }
  return std::nullopt;
}

std::vector<MmapRecord> ParseProcMaps(std::string_view text, bool with_data) {
  std::vector<MmapRecord> mappings;
  for (std::string_view line : Split(text, '\n')) {
    const auto take_number = [&line](char end, int base = 16) {
      return ParseInteger<uint64_t>(TakeUpTo(end, line), base).value_or(0);
    };
    MmapRecord record{.start = {take_number('-')}};
    record.length = take_number(' ') - record.start.value;
    record.executable = TakeUpTo(' ', line).find('x') != std::string_view::npos;
    if (!record.executable && !with_data) continue;
    record.offset = {take_number(' ')};
    record.device_major = take_number(':');
    record.device_minor = take_number(' ');
    record.inode = take_number(' ', 10);
    record.path = Trim(line).empty() ? "//anon" : Trim(line);
    mappings.push_back(record);
  }
  return mappings;
}

ProcessMaps ReadProcessMaps(int pid, bool with_data) {
  if (std::string text = ReadMapsLines(pid, with_data); !text.empty()) return {pid, std::move(text)};
  for (const int tid : NumberedEntries(fmt::format("/proc/{}/task", pid))) {
    if (std::string text = tid == pid ? "" : ReadMapsLines(tid, with_data); !text.empty())
      return {tid, std::move(text)};
  }
  return {.tid = pid};
}

std::optional<std::string> ReadTaskName(int tid) {
  std::string name = ReadTaskFile(tid, "comm");
  if (name.empty()) return std::nullopt;
  name.pop_back();
  return name;
}

std::string ReadCommandLine(int tid) {
  constexpr size_t kLongest = 4096;
  const UniqueFd file(open(fmt::format("/proc/{}/cmdline", tid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, kLongest + 1> block;
  std::string text(block.data(), std::max<ssize_t>(read(file.get(), block.data(), block.size()), 0));
  std::replace(text.begin(), text.end(), '\0', ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

std::optional<std::string> ReadTaskCgroup(int tid) {
  const std::string text = ReadTaskFile(tid, "cgroup");
  std::optional<std::string> found;
  for (std::string_view line : Split(text, '\n')) {
    TakeUpTo(':', line);
    const std::string_view controllers = TakeUpTo(':', line);
    if (controllers.empty()) return std::string(line);
    if (controllers == "name=systemd") found = line;
  }
  return found;
}

int64_t StartEpochNanos(int pid) {
  const std::optional<ProcessStat> stat = ReadProcessStat(pid);
  if (!stat) return 0;
  const uint64_t age = NowNanos(CLOCK_BOOTTIME) - stat->started_at;
  // The kernel rounds it down to a tick.
  return static_cast<int64_t>(NowNanos(CLOCK_REALTIME) - age + kNanosPerSecond / sysconf(_SC_CLK_TCK));
}

std::optional<ProcessIdentity> ReadProcessIdentity(int pid) {
  // File times are coarse, and the clock may have been stepped since.
  constexpr int64_t kSlackNanos = 2 * kNanosPerSecond;
  const std::optional<TaskStatus> status = ReadTaskStatus(pid);
  if (!status) return std::nullopt;
  return ProcessIdentity{status->file_owner, status->inner_pid, StartEpochNanos(pid) - kSlackNanos};
}

}  // namespace ptop
