#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {

// The period, in seconds, of the folded stacks that contain `part`.
inline double FoldedSeconds(std::string_view folded, std::string_view part = "") {
  double nanos = 0;
  for (const std::string_view line : Split(folded, '\n')) {
    if (line.find(part) != line.npos)
      nanos += ParseInteger<uint64_t>(line.substr(line.rfind(' ') + 1)).value_or(0);
  }
  return nanos / 1e9;
}

// Of the event with that name.
inline int64_t JsonEventCount(std::string_view json, const std::string& event, const std::string& key) {
  const size_t start = json.find('"' + key + "\": ", json.find('"' + event + '"'));
  if (start == json.npos) return -1;
  json.remove_prefix(start + key.size() + 4);
  return ParseInteger<int64_t>(json.substr(0, json.find(','))).value_or(-1);
}

// Scripts run in a folder that anyone may read, with ./ptop and the programs in it.
class LiveTargets : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "these need root, to sample per CPU and to become another user";
    chmod(folder_.path().c_str(), 0777);
    const Outcome copied = Script(
        fmt::format("cp '{}' . && cd '{}' && cp periodic fault_bursts split chain blocking hard/fork_storm "
                    "hard/late_threads hard/many_threads '{}'",
                    PtopPath(), ProgramPath(""), folder_.path()));
    ASSERT_EQ(copied.status, 0) << copied.err;
  }

  // $folded prints stacks, and $stranger runs a command as a user who has no other processes. `await` waits
  // for a condition, `busy` for a process to have run that many ticks more, `sampling` for a ptop to have
  // begun, and `opened` for it to have found a program.
  Outcome Script(const std::string& script) const {
    // Without these a script would wait for ever.
    if (script.find("$stranger") != std::string::npos) {
      EXPECT_EQ(RunShell("getconf PAGESIZE && setpriv --version").status, 0);
    }
    return RunShell(fmt::format(R"sh(
        folded='./ptop -g -e cpu-clock --format folded'
        uid={}; stranger="setpriv --reuid=$uid --regid=$uid --clear-groups"
        await() {{
          tries=3000
          until eval "$1"; do [ $((tries -= 1)) != 0 ] || {{ echo "never: $1" >&2; exit 1; }}; sleep 0.02; done
        }}
        ticks() {{ awk '{{ print $14 + $15 }}' /proc/$1/stat; }}
        busy() {{ goal=$(($(ticks $1) + $2)); await "[ \$(ticks $1) -ge $goal ]"; }}
        sampling() {{ await "grep -qs resolver /proc/$1/task/*/comm"; }}
        opened() {{ await "ls -l /proc/$1/fd 2>&1 | grep -q '/$2$'"; }}
        {})sh",
                                2'000'000 + getpid(), script),
                    folder_.path());
  }

  TempDir folder_;
};

class UnprivilegedLiveTargets : public LiveTargets {
 protected:
  void SetUp() override {
    if (ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("") != "2\n")
      GTEST_SKIP() << "needs paranoid 2";
    LiveTargets::SetUp();
  }
};

inline constexpr std::string_view kMakeCgroup = R"(
    group=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)/ptop-test-$$
    grep -qE '^perf_event\s+0' /proc/cgroups && mkdir -p $group/inner || exit 77)";

}  // namespace ptop
