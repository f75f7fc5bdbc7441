#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/addresses.h"
#include "symbols/files/target_file.h"
#include "symbols/jit/jit_files.h"

namespace ptop {

struct JitLimits {
  size_t functions = 1'500'000;  // Past this, the oldest are forgotten.
  uint64_t bytes_at_once = 256 << 20;
};

// How the times of samples relate to those in a dump, which should be CLOCK_MONOTONIC's.
struct JitClock {
  bool is_monotonic = true;
  uint64_t dump_mapped_at = 0;  // Zero if it is not known.
};

// Names for one process's generated code, from its perf map and its jitdump. Resolver thread only.
// It holds about 40 bytes for each function, up to a limit; names stay in the files until they are asked for.
class JitSymbols {
 public:
  struct Symbol {
    std::string_view name;  // Valid until the next Update.
    RuntimeAddress start;
    uint64_t size = 0;
  };

  // `inner_pid` is the process's id in its own namespace. Only files that `owner` owns are read, and none
  // that was last written before `started_epoch_nanos`: an earlier process with the same id left that.
  JitSymbols(std::shared_ptr<const TargetRoot> root, int inner_pid, uid_t owner,
             int64_t started_epoch_nanos = 0, JitLimits limits = {});
  JitSymbols(JitSymbols&&) noexcept;
  JitSymbols& operator=(JitSymbols&&) noexcept;
  ~JitSymbols();

  // A process announces its jitdump by mapping it.
  void AddDump(const std::string& path, JitClock clock = {});
  // Is told of all code that is read from now on, with its time by the samples' clock.
  void Observe(std::function<void(const JitCode&)> observer);
  // Answers are then as of this time, which never goes back. Until the first call, they are as of the end of
  // what has been read. Returns whether an earlier answer may have changed.
  bool AdvanceTo(uint64_t time);
  // When AdvanceTo next has something to do.
  uint64_t next_change() const;
  // For dumps whose clock turns out to be another. The next Update reads them from their start.
  void IgnoreTimes();
  // Whether code was replaced in a dump whose times are of no use.
  bool mixes_lifetimes() const;
  // Reads what the files have gained, or all of one that was rewritten. Returns whether an earlier answer,
  // a miss included, may have changed. With more than `affordable_bytes` to read it reads nothing and is
  // behind: it then gives no names, since they may be out of date.
  bool Update(uint64_t affordable_bytes = UINT64_MAX);
  bool behind() const;
  // Whether the last Update stopped early, and there is now room for more.
  bool can_read_on() const;
  // Frees its table. The next Update reads the files from their start.
  void Forget();
  // Where entries overlap the newest wins. An address that has had no code yet gets its first.
  std::optional<Symbol> Find(RuntimeAddress address) const;
  std::optional<FrameRule> RuleAt(RuntimeAddress address, Arch arch) const;
  bool has_file() const;
  // Why a file that is there was not taken, or empty.
  const std::string& refusal() const;
  size_t memory_bytes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ptop
