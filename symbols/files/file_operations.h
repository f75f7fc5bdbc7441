#pragma once

#include <sys/types.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/unique_fd.h"
#include "symbols/files/target_file.h"

namespace ptop {

// The system calls that a file system may never answer, as plain data, so that another process can make
// them. Each works on an O_PATH descriptor, which is free to hold and to close whatever the mount does.
struct FileRequest {
  enum class Kind : uint8_t { kLookUp, kReadLink, kDescribe, kRead };

  Kind kind = Kind::kDescribe;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::array<char, NAME_MAX + 1> name{};  // For kLookUp.
};

struct FileReply {
  int error = 0;
  uint64_t size = 0;              // Of what kRead or kReadLink put in the buffer.
  FileFacts facts;                // After kDescribe or kRead.
  bool local = false;             // After kDescribe: the file system depends on no server.
  bool has_many_devices = false;  // After kDescribe: as in TargetFile.
};

// `found` takes the result of kLookUp.
FileReply PerformFileRequest(int fd, const FileRequest& request, std::byte* buffer, UniqueFd& found);

// What the kernel remembers of a file, without asking its server. Sets errno if there is nothing.
std::optional<FileFacts> RememberedFacts(int fd);
// A descriptor to read from, for an O_PATH one.
UniqueFd ReopenForReading(int fd);
// Fills as much of `buffer` as the file has.
FileReply ReadOpenFile(int fd, uint64_t offset, std::span<std::byte> buffer);

}  // namespace ptop
