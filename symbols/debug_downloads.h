#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "symbols/target_file.h"

namespace ptop {

// Fetches debug files from the servers in DEBUGINFOD_URLS on a thread of its own. No call blocks.
class DebugDownloads {
 public:
  struct Download {
    std::string build_id;
    std::shared_ptr<TargetFile> file;
  };

  // Null when no server is set.
  static std::unique_ptr<DebugDownloads> FromEnvironment();

  // Asks for a file, once, or raises its place in the queue: the most samples go first.
  void Want(const std::string& build_id, const std::string& module_name, uint64_t samples);
  std::vector<Download> TakeFinished();
  bool busy() const;
  // One line for the view, or empty.
  std::string progress() const;
};

}  // namespace ptop
