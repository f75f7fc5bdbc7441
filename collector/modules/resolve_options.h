#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "arch/architecture.h"
#include "collector/records/stack_tops.h"
#include "collector/unwind/stack_walk.h"
#include "hists/names/sample.h"

namespace ptop {

class DebugDownloads;
class KernelSymbols;
class PinnedFiles;
class RuntimeLink;

// --runtimes
enum class RuntimeFrames { kMerged, kFull, kOff };

// What the user chooses about stacks and names.
struct ResolveOptions {
  Needs needs;
  UnwinderChoice unwinder = UnwinderChoice::kRuleCache;
  RuntimeFrames runtimes = RuntimeFrames::kMerged;
  size_t max_stack = 0;           // Zero keeps every frame.
  bool copies_more_stack = true;  // Not if the user has chosen how much of a stack is copied.
  bool keep_idle = false;
  // For the daemon: tighter limits on CPU time, at the price of names for processes that are costly to
  // follow.
  bool frugal = false;
  std::string symfs;
  bool symfs_only = false;  // No path in the records is tried outside `symfs`, even with a build id.
  std::string kallsyms;
  std::string vmlinux;
  std::string build_id_directory;  // perf's cache.
  // For the end of a one-off report: returns when it has waited long enough. Null does not wait.
  std::function<void(const DebugDownloads&)> await_downloads;
  // By path. Copies of the options share them, so that two recordings that are compared read a list once.
  using KernelLists = std::map<std::string, std::shared_ptr<KernelSymbols>>;
  std::shared_ptr<KernelLists> kernel_lists = std::make_shared<KernelLists>();
};

// Where the records come from.
struct RecordOrigin {
  // Live, files are opened through each process's own view, and /proc tells what happened before.
  bool live = false;
  Arch arch = Arch::kUnknown;
  bool foreign_byte_order = false;
  // A recording was made on this machine, so that its paths mean something here.
  bool this_machine = false;
  // When a recording was last written, or zero. A file that changed later is not the one that ran.
  int64_t written_epoch_nanos = 0;
  // Records' times are CLOCK_MONOTONIC's, as a jitdump's are.
  bool monotonic_times = true;
  // What to add to a record's time for the time since 1970. Zero if that is not known.
  uint64_t epoch_offset_nanos = 0;
  StackTops* stack_tops = nullptr;      // Shared with a live reader.
  PinnedFiles* pinned_files = nullptr;  // Likewise.
  RuntimeLink* runtime_link = nullptr;  // Likewise. Without it, no process's runtime is read.
  // From a recording's header: hexadecimal build ids by path, with `[kernel.kallsyms]` and `[vdso]`.
  std::map<std::string, std::string, std::less<>> build_ids;
};

}  // namespace ptop
