#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/file/byte_input.h"

namespace ptop {

// Where a recording's bytes are: a regular file, a directory of them, or a pipe. Part 0 has the header.
// Of a pipe it keeps what has been read, until the last pass begins.
class RecordingFiles {
 public:
  // `start` has already been read from `fd`.
  static StatusOr<RecordingFiles> Open(UniqueFd fd, std::string start, std::string name);

  size_t parts() const { return parts_.size(); }
  // Safe text.
  const std::string& name(size_t part = 0) const { return parts_[part].name; }
  // Zero for a pipe.
  uint64_t size(size_t part = 0) const { return parts_[part].size; }
  // When the first part was last written; zero for a pipe.
  int64_t written_epoch_nanos() const { return parts_[0].written_epoch_nanos; }
  // The copy of kallsyms that `perf record --kcore` leaves, or empty.
  std::string SavedKallsyms() const;

  // Adds the files that `perf record --threads` wrote beside the first.
  Status AddSiblings();
  // Copies a pipe to a nameless temporary file, for a format whose header is at its end.
  Status MakeSeekable();

  // From the first part. Shorter at its end.
  StatusOr<std::string> ReadRange(uint64_t offset, size_t size);
  // Must not outlive this object. A pipe cannot be read again after a `last` pass.
  std::unique_ptr<ByteInput> Input(size_t part, uint64_t offset, uint64_t size, bool last);

  Status ErrorAt(size_t part, uint64_t offset, const Status& cause) const;

 private:
  struct Part {
    UniqueFd fd;
    std::string name;
    uint64_t size = 0;
    int64_t written_epoch_nanos = 0;

    void Measure(const struct stat& info);
  };

  Status AddPart(const std::string& base_name);
  StatusOr<size_t> ReadPipe(uint64_t offset, std::span<std::byte> out, bool keep);

  std::vector<Part> parts_;
  UniqueFd directory_;
  std::string directory_path_;
  bool seekable_ = true;
  std::string kept_;
};

}  // namespace ptop
