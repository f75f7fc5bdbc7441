#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "base/status.h"
#include "symbols/files/target_file.h"

namespace ptop {

// The folder of downloads that ptop shares with gdb, perf and every other client of debuginfod. It has
// `BUILD_ID/debuginfo`, which is empty if no server had the file. Build ids must be hexadecimal.
class DebuginfodCache {
 public:
  static DebuginfodCache FromEnvironment();

  // Null if it is not there.
  std::shared_ptr<TargetFile> Find(const std::string& build_id) const;
  bool RecentlyMissed(const std::string& build_id) const;
  void RememberMiss(const std::string& build_id) const;
  // Keeps what `write` writes to the descriptor, if that succeeds and is an ELF file with this build id.
  Status Store(const std::string& build_id, const std::function<Status(int fd)>& write);

 private:
  explicit DebuginfodCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path PathOf(const std::string& build_id) const { return folder_ / build_id / "debuginfo"; }
  std::chrono::seconds Setting(const char* control_file, std::chrono::seconds usual) const;
  void RemoveUnused();

  std::filesystem::path folder_;
  std::chrono::steady_clock::time_point next_cleaning_;
};

}  // namespace ptop
