#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "symbols/elf/elf_file.h"

namespace ptop {

// Where a binary's separate debug file may be.
struct DebugSearch {
  // The binary's path under the first root, for debug links.
  std::string path;
  // The target's root first, then others whose /usr/lib/debug may serve.
  std::vector<std::shared_ptr<const TargetRoot>> roots;
  std::shared_ptr<const TargetRoot> build_id_cache;  // perf's ~/.debug. May be null.
};

// The file of DWARF that several debug files share, as dwz makes it.
struct SupplementLink {
  std::string path;
  std::string build_id;
};
std::optional<SupplementLink> SupplementLinkOf(const ElfFile& elf);

// A binary and the files that describe it. Any thread; the lock is never held while a file is read.
class BinaryFiles {
 public:
  BinaryFiles(std::shared_ptr<const ElfFile> binary, DebugSearch search)
      : binary_(std::move(binary)), search_(std::move(search)) {}

  const std::shared_ptr<const ElfFile>& binary() const { return binary_; }
  const DebugSearch& search() const { return search_; }

  // The separate debug file, or null. The first call looks for it.
  std::shared_ptr<const ElfFile> DebugFile();
  // The binary if it has the section, else the debug file if that has, else null.
  std::shared_ptr<const ElfFile> FileWith(std::string_view section);
  // The symbols that some distributions pack into stripped binaries, or null.
  std::shared_ptr<const ElfFile> MiniDebugInfo() const;
  // What `dwarf` names as its supplement, or null.
  std::shared_ptr<const ElfFile> SupplementOf(const ElfFile& dwarf);

  Status AddDebugFile(std::shared_ptr<TargetFile> file, std::shared_ptr<TargetFile> supplement);
  // Whether a file whose mount had stalled can be read again.
  bool TakeRecovery();
  // Rises whenever there may be more to know.
  int generation() const;
  size_t memory_bytes() const;

 private:
  // Returns whether it found a better debug file.
  bool Search();

  const std::shared_ptr<const ElfFile> binary_;
  const DebugSearch search_;

  mutable std::mutex mutex_;
  bool searched_ = false;
  bool search_stalled_ = false;
  std::shared_ptr<const ElfFile> debug_;
  std::string debug_path_;
  std::shared_ptr<const ElfFile> supplement_;
  int generation_ = 0;
};

}  // namespace ptop
