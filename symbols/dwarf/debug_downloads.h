#pragma once

#include <memory>
#include <string>
#include <vector>

#include "symbols/files/target_file.h"

namespace ptop {

// Fetches debug files from the servers in DEBUGINFOD_URLS on a thread of its own. No call blocks.
// Any thread. It remembers a limited number of build ids.
class DebugDownloads {
 public:
  struct Download {
    std::string build_id;
    std::shared_ptr<TargetFile> file;
    std::shared_ptr<TargetFile> supplement;  // The DWARF that it shares with others. Often null.
  };

  // Null when no server is set.
  static std::unique_ptr<DebugDownloads> FromEnvironment();
  DebugDownloads(const DebugDownloads&) = delete;
  // Breaks off a download that is under way.
  ~DebugDownloads();

  // Asks for a file, or moves it in the queue: the largest share goes first. One that no server had is not
  // asked for again for ten minutes.
  void Want(const std::string& build_id, const std::string& module_name, double share);
  // Asks no server.
  void WantIfCached(const std::string& build_id);
  std::vector<Download> TakeFinished();
  bool busy() const;
  // One line for the view, or empty.
  std::string progress() const;
  // Why the latest file that failed did, or empty. That no server has a file is no failure.
  std::string failure() const;

 private:
  class Worker;
  DebugDownloads();

  std::unique_ptr<Worker> worker_;
};

}  // namespace ptop
