#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/status.h"

namespace ptop {

// A directory that paths cannot leave: a process's root, or --symfs.
class TargetRoot {
 public:
  // `/proc/TID/root`, `/`, or a directory that the user named. It stays usable after the process is gone.
  static StatusOr<std::shared_ptr<const TargetRoot>> Open(const std::string& directory);
};

struct FileFacts {
  dev_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_nanos = 0;
  uid_t owner = 0;

  bool operator==(const FileFacts&) const = default;
};

// A regular file whose path a profiled program chose.
class TargetFile {
 public:
  // The one way to open such a path. It takes only regular files, follows no link out of `root`, and
  // gives up on a mount that does not answer. With a null root, `path` is one of the kernel's own links
  // under /proc, such as a map_files entry, and is followed.
  static StatusOr<std::shared_ptr<TargetFile>> Open(const TargetRoot* root, const std::string& path);

  const FileFacts& facts() const;  // When it was opened.
};

}  // namespace ptop
