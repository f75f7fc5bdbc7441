#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "collector/modules/binary_finder.h"
#include "collector/modules/code_module.h"
#include "collector/modules/processes.h"
#include "collector/modules/unnamed_code.h"
#include "collector/modules/work_budget.h"
#include "collector/unwind/rule_set.h"
#include "symbols/jit/jit_symbols.h"

namespace ptop {

// What all processes' JitModules share. It outlives them.
struct JitCommons {
  // For ProfileStore::Compact: the name that has come for a function that was sampled without one, or none.
  std::string LateNameOf(const Module& module, const Function& function) const;

  WorkBudget& budget;
  Arch arch = Arch::kUnknown;
  bool awaits_names = false;  // A recording's files are whole from the start, and history is not rewritten.
  absl::flat_hash_map<JitModule*, size_t> bytes_by_module;
  size_t bytes = 0;
  uint64_t modules_made = 0;
  // By the module's content key, and the place's address and span.
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint64_t>, std::string> late_names;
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
  void AddDump(const std::string& path, JitClock clock);
  // Names are then those of the code that was there at `time`.
  void CatchUp(uint64_t time);
  // Adds the names that have come for earlier samples to the commons' `late_names`.
  void CollectLateNames();

  // A runtime that ptop reads names the code, so no names are awaited.
  void set_has_runtime(bool has_runtime) { has_runtime_ = has_runtime; }

  bool has_runtime() const { return has_runtime_; }
  bool has_file() const { return symbols_ && symbols_->has_file(); }
  bool has_dump() const { return has_dump_; }
  bool behind() const { return symbols_ && symbols_->behind(); }
  bool mixes_lifetimes() const { return symbols_ && symbols_->mixes_lifetimes(); }
  std::string refusal() const { return symbols_ ? symbols_->refusal() : ""; }

 private:
  Site Describe(uint64_t position) override;
  bool AddRule(uint64_t position, Site& site) override;
  void ReadFiles();
  void ShareMemory();

  Process& process_;
  JitCommons& commons_;
  std::optional<JitSymbols> symbols_;
  UnnamedCode unnamed_;
  RuleSet rules_;
  uint64_t good_until_ = 0;  // Of what has been read.
  bool has_dump_ = false;
  bool has_runtime_ = false;
};

}  // namespace ptop
