#pragma once

#include <memory>
#include <vector>

#include "base/note.h"
#include "collector/runtimes/merged_stack.h"
#include "collector/runtimes/process_runtime.h"
#include "collector/runtimes/stack_planner.h"

namespace ptop {

// Finds the runtimes of live processes, starts them, and keeps what they hold within bounds. A process that
// has none costs one test of a pointer for each sample. Resolver thread only.
class Runtimes {
 public:
  // Without a link, as for a recording, it finds none.
  Runtimes(ProfileStore& store, const ResolveOptions& options, RuntimeLink* link, ModuleCatalog& catalog)
      : link_(link),
        catalog_(catalog),
        stack_(store, options),
        stack_planner_(options.copies_more_stack && sizeof(void*) == 8 ? link : nullptr) {}

  static bool IsTelltale(std::string_view symbol);

  // `telltale` is the function of a sample in the mapping, if that is how it came to notice.
  void Consider(Process& process, const Mapping& mapping, std::string_view telltale = {});
  // Null unless the process has one that is running.
  ProcessRuntime* Of(Process& process, uint64_t time) {
    return process.runtime ? Running(process, time) : nullptr;
  }
  MergedStack& stack() { return stack_; }
  // It shares the BPF program with them.
  StackPlanner& stack_planner() { return stack_planner_; }

  // After each batch of samples: starts those that are ready.
  void EndBatch();
  // About once a second. Gives the notes; `samples` are all that were counted.
  std::vector<Note> KeepHouse(uint64_t samples);

 private:
  ProcessRuntime* Running(Process& process, uint64_t time);
  void Adopt(Process& process, std::shared_ptr<ProcessRuntime> runtime);

  struct Starting {
    std::weak_ptr<ProcessRuntime> runtime;
    std::weak_ptr<Process> process;
  };

  RuntimeLink* const link_;
  ModuleCatalog& catalog_;
  MergedStack stack_;
  StackPlanner stack_planner_;
  std::vector<std::weak_ptr<ProcessRuntime>> known_;
  std::vector<Starting> starting_;
};

}  // namespace ptop
