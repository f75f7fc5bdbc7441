#include "collector/measure/polled_processes.h"

#include <fmt/format.h>

#include <utility>

#include "collector/proc/kernel_files.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/task_status.h"
#include "hists/names/identity.h"

namespace ptop {

void PolledProcesses::CatchUp(TaskId task, uint64_t now) {
  Known& known = known_[task.pid];
  if (std::exchange(known.looked_at, now) == now) return;
  std::string size = ReadKernelText(fmt::format("/proc/{}/statm", task.tid)).value_or("");
  size = size.substr(0, size.find(' '));
  if (std::exchange(known.size, size) == size) return;

  const uint64_t start_stack = ReadAddressSpaceMarks(task.tid).value_or(AddressSpaceMarks()).start_stack;
  if (start_stack == 0) return;
  if (std::exchange(known.start_stack, start_stack) != start_stack) {
    sink_.OnComm({task.pid, task.pid, now, ReadTaskName(task.pid).value_or(""), /*exec=*/true});
    known.mappings.clear();
  }
  const absl::flat_hash_set<uint64_t> before = std::exchange(known.mappings, {});
  const ProcessMaps maps = ReadProcessMaps(task.pid, /*with_data=*/false);
  for (MmapRecord& mapping : ParseProcMaps(maps.text, /*with_data=*/false)) {
    const uint64_t hash = Mix(mapping.start.value, mapping.length, mapping.offset.value, mapping.inode);
    known.mappings.insert(hash);
    mapping.pid = task.pid;
    mapping.tid = task.tid;
    if (!before.contains(hash)) sink_.OnMmap(mapping);
  }
}

}  // namespace ptop
