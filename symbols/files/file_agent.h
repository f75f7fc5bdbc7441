#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <memory>

#include "base/sparse_memory.h"
#include "base/unique_fd.h"
#include "symbols/files/file_operations.h"

namespace ptop {

// A child process that makes file requests. A thread would not do: one that waits for a FUSE server cannot
// be killed, and keeps its whole process from exiting. The child holds none of ptop's descriptors, and ends
// when ptop does or when it has been idle for a while. One thread at a time.
class FileAgent {
 public:
  static constexpr size_t kBufferBytes = 256 << 10;
  enum class Outcome { kAnswered, kGone, kLate };

  // Null, with errno set, if it cannot start.
  static std::unique_ptr<FileAgent> Start();
  FileAgent(const FileAgent&) = delete;
  ~FileAgent();

  // Time in which the child only waits for a CPU does not count against `patience`.
  Outcome Ask(int fd, const FileRequest& request, std::chrono::milliseconds patience, FileReply& reply,
              UniqueFd& found);
  const std::byte* buffer() const { return buffer_.data(); }
  // Whether a late request is over by now.
  bool HasFinished() const;

 private:
  FileAgent() = default;
  bool IsRunnable() const;

  SparseMemory buffer_;
  UniqueFd socket_;
  pid_t pid_ = -1;
  bool busy_ = false;
};

}  // namespace ptop
