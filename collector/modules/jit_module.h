#pragma once

#include <cstdint>
#include <optional>

#include "collector/modules/binary_finder.h"
#include "collector/modules/code_module.h"
#include "collector/modules/processes.h"
#include "symbols/jit/jit_symbols.h"

namespace ptop {

// One process's generated code. Positions are runtime addresses.
class JitModule : public CodeModule {
 public:
  // The process's own, which is made on first use.
  static JitModule& Of(Process& process, const ModuleEnvironment& environment, const BinaryFinder& finder,
                       const RecordOrigin& origin);

  JitModule(const ModuleEnvironment& environment, const Process& process, std::optional<JitSymbols> symbols);

  ElfAddress InstructionAt(uint64_t /*position*/) override { return {}; }
  void AddDump(const std::string& path);
  // Reads the process's files again if they may have changed between the last reading and `time`.
  void CatchUp(uint64_t time);

  bool has_file() const { return symbols_ && symbols_->has_file(); }
  std::string refusal() const { return symbols_ ? symbols_->refusal() : ""; }

 private:
  Site Describe(uint64_t position) override;

  const Process& process_;
  std::optional<JitSymbols> symbols_;
  uint64_t good_until_ = 0;
};

}  // namespace ptop
