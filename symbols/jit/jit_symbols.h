#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/addresses.h"
#include "symbols/files/target_file.h"

namespace ptop {

struct JitLimits {
  size_t functions = 1'500'000;  // Past this, the oldest are forgotten.
  uint64_t bytes_at_once = 256 << 20;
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
  void AddDump(const std::string& path);
  // Reads what the files have gained, or all of one that was rewritten. Returns whether an earlier answer,
  // a miss included, may have changed. With more than `affordable_bytes` to read it reads nothing and is
  // behind: it then gives no names, since they may be out of date.
  bool Update(uint64_t affordable_bytes = UINT64_MAX);
  bool behind() const;
  // Frees its table. The next Update reads the files from their start.
  void Forget();
  // Where entries overlap the newest wins.
  std::optional<Symbol> Find(RuntimeAddress address) const;
  bool has_file() const;
  // Why a file that is there was not taken, or empty.
  const std::string& refusal() const;
  size_t memory_bytes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ptop
