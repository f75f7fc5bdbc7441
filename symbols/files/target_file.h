#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/byte_reader.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace ptop {

// A directory that paths cannot leave: a process's root, or --symfs. Any thread. Holds one descriptor.
class TargetRoot {
 public:
  // `/proc/TID/root`, `/`, or a directory that the user named. It stays usable after the process is gone.
  static StatusOr<std::shared_ptr<const TargetRoot>> Open(const std::string& directory);

  explicit TargetRoot(UniqueFd directory) : directory_(std::move(directory)) {}
  int fd() const { return directory_.get(); }

 private:
  UniqueFd directory_;
};

struct FileFacts {
  dev_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_nanos = 0;
  uid_t owner = 0;
  gid_t group = 0;
  mode_t mode = 0;
  int64_t born_nanos = 0;  // Zero where the kernel does not say, like the next.
  uint64_t mount_id = 0;

  bool operator==(const FileFacts&) const = default;
};

// A user whose rights limit what ptop opens.
struct FileReader {
  uid_t user = 0;
  gid_t group = 0;
};

// A regular file whose path a profiled program chose. Any thread. Holds one descriptor.
// A missing file gives a `not found` status, and a forbidden one `permission denied`. A mount that does not
// answer gives an `unavailable` one, and the call is worth repeating later.
class TargetFile {
 public:
  // The one way to open such a path. It takes only regular files, follows no link out of `root`, and
  // gives up on a mount that does not answer. With a null root, `path` is one of the kernel's own links
  // under /proc, such as a map_files entry, and is followed.
  static StatusOr<std::shared_ptr<TargetFile>> Open(const TargetRoot* root, const std::string& path,
                                                    const FileReader* reader = nullptr);
  // Bytes that stand in for a file.
  static std::shared_ptr<TargetFile> InMemory(std::string bytes);

  const FileFacts& facts() const { return facts_; }  // When it was opened.
  // Its file system, as overlayfs and btrfs do, may give stat another device than it gives mappings.
  bool has_many_devices() const { return has_many_devices_; }
  size_t memory_bytes() const { return bytes_.size(); }

  // Fills `buffer`. It fails if the file is no longer as it was when it was opened.
  Status Read(uint64_t offset, std::span<std::byte> buffer) const;
  StatusOr<std::string> ReadText(uint64_t offset, size_t size) const;
  // The same for a file that is expected to change.
  Status ReadGrowing(uint64_t offset, std::span<std::byte> buffer) const;
  // Reads it all now, so that Read still answers after the file has been overwritten. Before any other use.
  void KeepCopy();
  // What tells files apart that had the same inode number, or zero where the file system does not say.
  uint32_t Generation() const;
  // As far as the kernel knows without asking a server.
  bool HasChanged() const;
  // Whether a read has failed on a stalled mount that now answers again. True once for each stall.
  bool TakeRecovery() const;

 private:
  TargetFile() = default;
  bool Differs(const FileFacts& now) const;
  StatusOr<FileFacts> Fill(uint64_t offset, std::span<std::byte> buffer) const;

  UniqueFd fd_;  // Only an O_PATH one unless the file is local, because even closing can wait for a server.
  bool local_ = false;
  bool has_many_devices_ = false;
  FileFacts facts_;
  std::string bytes_;
  mutable std::atomic<bool> stalled_ = false;
};

}  // namespace ptop
