#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collector/modules/kernel_module.h"
#include "collector/modules/module_catalog.h"
#include "collector/records/elapsed_time.h"
#include "hists/names/name_copier.h"
#include "hists/profile_store.h"

namespace ptop {

// What the resolver does only for samples of elapsed time. Resolver thread only.
class WaitNamer {
 public:
  WaitNamer(ProfileStore& store, ModuleCatalog& catalog, KernelModule& kernel, Arch arch)
      : store_(store), catalog_(catalog), kernel_(kernel), arch_(arch) {}

  // Keeps a sample that has been resolved, without the scheduler's frames, and with its lock.
  void Hold(const SampleRecord& record, Process& process, const Sample& sample, HeldStack& held);
  // Valid until the next call. Unless `with_callers`, its stack is one frame.
  Sample SampleOf(HeldStack& held, const SampledWait& wait, const HeldWaker* waker, bool with_callers);

  // If the waker is no thread's code, this names it; its user stack, if any, is then of no interest.
  bool NameKernelWaker(const SampleRecord& record, HeldWaker& waker);
  void NameWaker(std::string_view thread, std::span<const FrameId> frames, HeldWaker& waker);

  // About once a second, and when ids are void.
  void Forget();

 private:
  std::string LockName(Process& process, RuntimeAddress address);
  void MoveToPresentNames(HeldStack& held);
  bool IsLongestYet(const Sample& sample, uint32_t micros);

  ProfileStore& store_;
  ModuleCatalog& catalog_;
  KernelModule& kernel_;
  const Arch arch_;
  std::vector<FrameId> frames_;
  std::shared_ptr<const Names> copied_from_;
  std::optional<NameCopier> copier_;
  absl::flat_hash_map<int, std::vector<Mapping>> code_;  // By process.
  // By the hash of a stack.
  absl::flat_hash_map<uint64_t, HeldWaker> wakers_;
  absl::flat_hash_map<uint64_t, uint32_t> longest_;
};

}  // namespace ptop
