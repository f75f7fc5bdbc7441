#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "collector/modules/binary_finder.h"
#include "collector/modules/file_module.h"
#include "collector/modules/jit_module.h"
#include "collector/modules/module_shares.h"
#include "collector/modules/work_budget.h"
#include "symbols/dwarf/debug_downloads.h"

namespace ptop {

// One FileModule for each distinct file, however many processes map it. A module is its content, never its
// path alone. Resolver thread only. Past a count of files or a size in memory, the longest unused are
// retired.
class ModuleCatalog {
 public:
  ModuleCatalog(const ModuleEnvironment& environment, const ResolveOptions& options,
                const RecordOrigin& origin);

  // Null if the mapping turns out to be generated code.
  FileModule* ModuleOf(Process& process, const Mapping& mapping) {
    MappedFile& file = *mapping.file;
    if (!file.generated && (!file.module || file.module->retired()))
      Find(process, mapping, Chore::kNameSample);
    if (file.module) file.module->set_last_used(tick_);
    return file.module.get();
  }
  JitModule& JitOf(Process& process) { return JitModule::Of(process, environment_, finder_, origin_, jits_); }
  // Opens what a sample in this mapping would need, while it is still there, if the budget allows.
  void LookAhead(Process& process, const Mapping& mapping);
  // For Processes.
  std::optional<Mapping> MovedText(Process& process, const Mapping& copy, const Mapping& part);
  // Each JitModule holds descriptors. Past a count of them, this one goes until its process is sampled again.
  void LimitJit(Process& process) const;
  WorkBudget& budget() { return budget_; }
  JitCommons& jits() { return jits_; }

  // Not during a stack walk.
  void RetireUnused();
  bool crowded() const { return by_content_.size() > retire_at_count_; }
  void CountShares(const Sample& sample, const Names& names) {
    if (downloads_) shares_.Count(sample, names);
  }
  // Asks for the debug files that modules with a visible share lack. It holds back while the shares rest on
  // too little, unless no more samples will come.
  void AskForDebugFiles(bool last_call);
  // Takes the debug files that have come. Returns whether any module now knows more, from that or from a
  // mount that answers again.
  bool LearnNames();
  const DebugDownloads* downloads() const { return downloads_.get(); }
  // For ProfileStore::Compact, after LearnNames.
  std::string NewNameOf(const Module& module, const Function& function) const;

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [key, module] : by_content_) visit(*module);
  }

 private:
  void Find(Process& process, const Mapping& mapping, Chore chore);
  void RetireLargest();
  void KeepCopyIfNew(TargetFile& file);
  StatusOr<std::shared_ptr<FileModule>> Open(const Process& process, const Mapping& mapping);
  std::shared_ptr<FileModule> Known(uint64_t key) const;
  std::shared_ptr<FileModule> Add(uint64_t key, const MappedFile& file, std::shared_ptr<Binary> binary,
                                  const FileFacts& facts = {}, std::string why_missing = "");

  const ModuleEnvironment& environment_;
  const RecordOrigin& origin_;
  const bool frugal_;
  WorkBudget budget_;
  const bool reads_memory_;
  JitCommons jits_{budget_, origin_.arch, origin_.live && !frugal_};
  BinaryFinder finder_;
  std::unique_ptr<DebugDownloads> downloads_;
  ModuleShares shares_;
  const uint64_t started_at_ = NowNanos();
  uint64_t faded_at_ = started_at_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<FileModule>> by_content_;
  // Other keys for the same modules, which spare opening or reading a file again.
  absl::flat_hash_map<uint64_t, std::weak_ptr<FileModule>> by_alias_;
  absl::flat_hash_map<std::string, std::weak_ptr<FileModule>> relearnt_;  // By build id.
  std::vector<uint64_t> stalled_;  // Keys of modules whose file is worth another try.
  // Of retired modules. Lines and inlined frames are looked up only when a report is made.
  std::vector<std::shared_ptr<CodeInspector>> awaiting_look_up_;
  size_t retire_at_count_;
  size_t copy_allowance_;  // Bytes of new files that may still be kept in memory.
  uint64_t tick_ = 0;
};

}  // namespace ptop
