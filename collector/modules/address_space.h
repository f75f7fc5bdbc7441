#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/addresses.h"
#include "collector/records/records.h"

namespace ptop {

class FileModule;

// What one mmap call mapped. Forked processes, and the pieces that later calls cut it into, share it.
struct MappedFile {
  std::string path;
  std::string build_id;  // Hexadecimal, or empty.
  dev_t device = 0;
  uint64_t inode = 0;
  uint64_t time = 0;  // When it was mapped; zero if that was before sampling began.
  bool executable = true;
  bool generated = false;              // Code with no binary behind it.
  std::shared_ptr<FileModule> module;  // Found when it is first needed.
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
  // Valid until the next Insert.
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
