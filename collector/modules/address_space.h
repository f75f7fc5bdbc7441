#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/addresses.h"
#include "collector/records/records.h"

namespace ptop {

class FileModule;

// Adds its owner's size to the total memory of all mappings. Forks share mappings, so no one process could
// count them.
class MappingMemory {
 public:
  explicit MappingMemory(size_t bytes = 0) : bytes_(bytes) {
    total_.fetch_add(bytes_, std::memory_order_relaxed);
  }
  MappingMemory(const MappingMemory& other) : MappingMemory(other.bytes_) {}
  MappingMemory& operator=(const MappingMemory&) = delete;
  ~MappingMemory() { total_.fetch_sub(bytes_, std::memory_order_relaxed); }

  size_t bytes() const { return bytes_; }
  static size_t total() { return total_.load(std::memory_order_relaxed); }

 private:
  static inline std::atomic<size_t> total_ = 0;
  size_t bytes_;
};

// What one mmap call mapped. Forked processes, and the pieces that later calls cut it into, share it.
struct MappedFile {
  std::string path;
  std::string build_id;  // Hexadecimal, or empty.
  dev_t device = 0;
  uint64_t inode = 0;
  uint32_t generation = 0;  // Of the inode. Zero if it is not known.
  uint64_t time = 0;        // When it was mapped; zero if that was before sampling began.
  bool executable = true;
  bool generated = false;              // Code with no binary behind it.
  std::shared_ptr<FileModule> module;  // Found when it is first needed.
  MappingMemory memory{0};
};

struct Mapping {
  RuntimeAddress start;
  RuntimeAddress end;
  FileOffset offset;
  std::shared_ptr<MappedFile> file;

  static Mapping Of(const MmapRecord& record);
};

struct MappingNode;

// Mappings that do not overlap, in a B-tree. A copy, as after a fork, shares all nodes but those that either
// side changes.
class AddressSpace {
 public:
  // The new mapping replaces whatever it overlaps: the kernel does not report unmapping.
  void Insert(Mapping mapping);
  void Erase(RuntimeAddress start, RuntimeAddress end);
  // Leaves generated code, unless the range has so many mappings that looking at each would be slow.
  void EraseFiles(RuntimeAddress start, RuntimeAddress end);
  // Keeps no more than `bytes`: first those whose binary is open, then the newest. Tells how many went.
  size_t Thin(size_t bytes);
  // Valid until the next change.
  const Mapping* Find(RuntimeAddress address) const;
  // The bits that an address of its code can have. Pointer authentication fills those above.
  uint64_t CodeAddressMask() const;
  bool empty() const { return root_ == nullptr; }
  // A copy, in order of address.
  std::vector<Mapping> mappings() const;

 private:
  void Add(Mapping mapping);

  std::shared_ptr<MappingNode> root_;
};

}  // namespace ptop
