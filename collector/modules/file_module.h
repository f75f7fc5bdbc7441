#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "collector/modules/code_module.h"
#include "collector/unwind/libunwind_stepper.h"
#include "collector/unwind/rule_set.h"
#include "hists/names/code_inspector.h"
#include "symbols/binary.h"

namespace ptop {

class DerivedRules;

// A mapped file, whose positions are file offsets. Without the binary, each offset is a function of its own.
class FileModule : public CodeModule {
 public:
  FileModule(const ModuleEnvironment& environment, Module description, std::shared_ptr<Binary> binary,
             std::string why_missing = "");
  ~FileModule() override;

  ElfAddress InstructionAt(uint64_t position) override;
  FrameId DataFrameAt(uint64_t position, RuntimeAddress address);
  // The instruction that a return address at this position would follow.
  std::optional<CallShape> CallBefore(uint64_t position);
  // How far into its function a position is.
  uint64_t OffsetInFunction(uint64_t position);
  LibunwindStepper& libunwind();
  DerivedRules& derived_rules();
  // False once it has turned out that rules cannot be derived from its code.
  bool derives_rules() const;

  Binary* binary() const { return binary_.get(); }
  // Of the file that it holds open.
  const FileFacts& facts() const { return facts_; }
  void set_facts(const FileFacts& facts) { facts_ = facts; }
  const std::string& why_missing() const { return why_missing_; }
  size_t memory_bytes() const;

  // Frees its files and caches. A mapping that still points here must look its file up again.
  // Gives what debug info would still be read through.
  std::shared_ptr<CodeInspector> Retire();
  bool retired() const { return retired_; }
  uint64_t last_used() const { return last_used_; }
  void set_last_used(uint64_t tick) { last_used_ = tick; }

 private:
  Site Describe(uint64_t position) override;
  bool AddRule(uint64_t position, Site& site) override;
  bool IsThreadRoot(ElfAddress address, const FunctionRange& function) const;
  bool IsUnkeptRule(const FrameRule& rule, ElfAddress address) const;

  std::shared_ptr<Binary> binary_;
  std::shared_ptr<CodeInspector> inspector_;
  std::unique_ptr<LibunwindStepper> libunwind_;
  std::unique_ptr<DerivedRules> derived_rules_;
  FileFacts facts_;
  std::string why_missing_;

  RuleSet rules_;
  absl::flat_hash_map<uint64_t, std::optional<CallShape>> calls_;
  uint64_t last_used_ = 0;
  std::optional<bool> is_go_;
  bool retired_ = false;
};

}  // namespace ptop
