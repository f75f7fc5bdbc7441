#pragma once

#include <cstdint>

#include "collector/modules/jit_module.h"
#include "collector/modules/module_catalog.h"
#include "collector/modules/processes.h"

namespace ptop {

// Finds what is at the addresses of one process, for one sample. Neighbouring frames are mostly in one
// mapping, so it remembers the last.
class CodeMap {
 public:
  CodeMap(Process& process, ModuleCatalog& catalog, uint64_t time)
      : process_(process), catalog_(catalog), time_(time) {}

  // Null if the address is not in code. Valid until the next call.
  const Site* SiteAt(uint64_t address) {
    if (address - start_ >= length_ && !Enter(address, /*code_only=*/true)) return nullptr;
    return &module_->SiteAt(PositionOf(address));
  }
  // For the hot loops: the sites that the current mapping already has. Valid until the next call of SiteAt.
  struct KnownSites {
    uint64_t start, length, to_position;
    SiteTable::View table;

    const Site* Find(uint64_t address) const {
      return address - start < length ? table.Find(address + to_position) : nullptr;
    }
    void Prefetch(uint64_t address) const {
      if (address - start < length) table.Prefetch(address + to_position);
    }
  };
  KnownSites known_sites() const { return {start_, length_, to_position_, module_->sites().view()}; }
  // Makes the mapping that holds the address the current one, if there is one.
  bool Enter(uint64_t address, bool code_only);

  // Of the current mapping.
  CodeModule& module() const { return *module_; }
  FileModule* file() const { return file_; }
  uint64_t PositionOf(uint64_t address) const { return address + to_position_; }

  const Process& process() const { return process_; }

 private:
  Process& process_;
  ModuleCatalog& catalog_;
  uint64_t time_;
  uint64_t start_ = 0;
  uint64_t length_ = 0;
  uint64_t to_position_ = 0;
  CodeModule* module_ = nullptr;
  FileModule* file_ = nullptr;
};

}  // namespace ptop
