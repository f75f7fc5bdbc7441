#pragma once

#include <cstdint>

#include "collector/modules/jit_module.h"
#include "collector/modules/module_catalog.h"
#include "collector/modules/processes.h"
#include "collector/unwind/walked_code.h"

namespace ptop {

// Finds what is at the addresses of one process, for one sample. Neighbouring frames are mostly in one
// mapping, so it remembers the last.
class CodeMap final : public WalkedCode {
 public:
  CodeMap(Process& process, ModuleCatalog& catalog, uint64_t time)
      : process_(process), catalog_(catalog), time_(time) {}

  const Site* SiteAt(uint64_t address) override {
    if (address - start_ >= length_ && !Enter(address, /*code_only=*/true)) return nullptr;
    return &module_->SiteAt(PositionOf(address));
  }
  KnownSites known_sites() const override { return {start_, length_, to_position_, module_->sites().view()}; }
  std::optional<CallShape> CallBefore(uint64_t return_address) override;
  std::string CodeAt(uint64_t address, size_t size) override;
  uint64_t FunctionStart(uint64_t address) override;
  std::optional<DerivedRule> DerivedRuleAt(uint64_t pc, bool interrupted) override;
  bool CouldReach(uint64_t entry, uint64_t address) override;
  bool LooksPlanted(uint64_t return_address) override;
  LibunwindOutcome StepByLibunwind(uint64_t address, const StackDump& dump, Registers& registers) override;
  uint64_t CodeAddressMask() const override { return process_.maps().CodeAddressMask(); }

  // Makes the mapping that holds the address the current one, if there is one.
  bool Enter(uint64_t address, bool code_only);

  // Of the current mapping.
  CodeModule& module() const { return *module_; }
  FileModule* file() const { return file_; }
  uint64_t PositionOf(uint64_t address) const { return address + to_position_; }

 private:
  // Null unless the address is in a file that is at hand.
  FileModule* BinaryAt(uint64_t address) {
    return SiteAt(address) && file_ && file_->binary() ? file_ : nullptr;
  }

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
