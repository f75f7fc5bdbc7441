#pragma once

#include <cstdint>
#include <optional>

#include <absl/container/flat_hash_map.h>

#include "collector/modules/binary_finder.h"
#include "collector/modules/code_module.h"
#include "collector/modules/processes.h"
#include "collector/modules/work_budget.h"
#include "symbols/jit/jit_symbols.h"

namespace ptop {

// What all processes' JitModules share. It outlives them.
struct JitCommons {
  WorkBudget& budget;
  absl::flat_hash_map<JitModule*, size_t> bytes_by_module;
  size_t bytes = 0;
};

// One process's generated code. Positions are runtime addresses.
class JitModule : public CodeModule {
 public:
  // The process's own, which is made on first use.
  static JitModule& Of(Process& process, const ModuleEnvironment& environment, const BinaryFinder& finder,
                       const RecordOrigin& origin, JitCommons& commons);

  JitModule(const ModuleEnvironment& environment, Process& process, std::optional<JitSymbols> symbols,
            JitCommons& commons);
  ~JitModule() override;

  ElfAddress InstructionAt(uint64_t /*position*/) override { return {}; }
  void AddDump(const std::string& path);
  // Reads the process's files again if they may have changed between the last reading and `time`.
  void CatchUp(uint64_t time);

  bool has_file() const { return symbols_ && symbols_->has_file(); }
  std::string refusal() const { return symbols_ ? symbols_->refusal() : ""; }

 private:
  Site Describe(uint64_t position) override;
  void ShareMemory();

  Process& process_;
  JitCommons& commons_;
  std::optional<JitSymbols> symbols_;
  uint64_t good_until_ = 0;
};

}  // namespace ptop
