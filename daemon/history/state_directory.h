#pragma once

#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace ptop {

// The directory that holds history, locked against other daemons for as long as this lives.
class StateDirectory {
 public:
  static constexpr size_t kMostDamagedStores = 8;

  // Makes it, private, if it is not there.
  static StatusOr<StateDirectory> Lock(const std::string& path);

  static std::string DatabaseIn(const std::string& path) { return path + "/history.db"; }

  // If the directory has been removed or replaced, locks the one that belongs at its path.
  Status Renew();
  std::string DatabasePath() const { return DatabaseIn(path_); }
  // Renames the database and its log, and gives the new path. An error once too many are kept.
  StatusOr<std::string> SetDatabaseAside() const;

 private:
  std::string path_;
  UniqueFd lock_;
};

// Makes the directory and those above it that are missing. They get exactly this mode.
Status MakeDirectories(const std::string& path, unsigned mode);

}  // namespace ptop
