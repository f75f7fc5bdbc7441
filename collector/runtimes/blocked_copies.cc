#include "collector/runtimes/blocked_copies.h"

#include <span>

#include "collector/proc/thread_wait.h"
#include "collector/runtimes/copy/list_reader.h"

namespace ptop {
namespace {

// Then all are forgotten, and those of threads that still wait are read again.
constexpr size_t kMostBlockedCopyBytes = size_t{4} << 20;

}  // namespace

const CopiedLists* BlockedCopies::Of(int tid, uint64_t turn, ProcessMemory& memory, const CopyPlan& plan,
                                     uint64_t thread_pointer) {
  if (const auto known = by_tid_.find(tid); known != by_tid_.end() && known->second.turn == turn)
    return &known->second.lists;
  std::vector<CopiedNode> nodes;
  const CopiedLists lists = ReadLists(memory, plan, thread_pointer, nodes);
  if (ReadSchedTimes(tid).value_or(SchedTimes()).turns != turn) return nullptr;

  if (bytes_ > kMostBlockedCopyBytes) *this = {};
  const auto [entry, is_new] = by_tid_.try_emplace(tid);
  Copy& copy = entry->second;
  size_t count = 0;
  for (const CopiedLists::List& list : lists.lists) count += list.nodes.size();
  bytes_ += (is_new ? sizeof copy : 0) + (count - copy.nodes.size()) * sizeof(CopiedNode);
  copy = {turn, {nodes.begin(), nodes.begin() + count}, lists};
  std::span<const CopiedNode> rest = copy.nodes;
  for (CopiedLists::List& list : copy.lists.lists) {
    list.nodes = rest.first(list.nodes.size());
    rest = rest.subspan(list.nodes.size());
  }
  return &copy.lists;
}

}  // namespace ptop
