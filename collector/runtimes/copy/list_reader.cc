#include "collector/runtimes/copy/list_reader.h"

#include <absl/container/node_hash_map.h>

#include <array>
#include <cstring>

#define PTOP_READ_TARGET(reader, to, size, from) (static_cast<TargetPages*>(reader)->Read(from, to, size))

namespace ptop {
namespace {

// Neighbouring frames share a page, so the innermost ones are seen as of one instant.
class TargetPages {
 public:
  explicit TargetPages(ProcessMemory& memory) : memory_(memory) {}

  int Read(uint64_t from, void* to, size_t size) {
    if (Fill(from, {static_cast<std::byte*>(to), size})) return 0;
    std::memset(to, 0, size);
    return -1;
  }

 private:
  using Page = std::array<std::byte, 4096>;

  bool Fill(uint64_t address, std::span<std::byte> bytes) {
    const uint64_t offset = address % sizeof(Page);
    if (offset + bytes.size() > sizeof(Page)) return memory_.Read(address, bytes);
    const auto [page, is_new] = pages_.try_emplace(address - offset);
    if (is_new && !memory_.Read(page->first, page->second)) {
      pages_.erase(page);
      return false;
    }
    std::memcpy(bytes.data(), page->second.data() + offset, bytes.size());
    return true;
  }

  ProcessMemory& memory_;
  absl::node_hash_map<uint64_t, Page> pages_;
};

}  // namespace
}  // namespace ptop

#include "collector/runtimes/copy/copy_node.h"

namespace ptop {

std::optional<CopiedLists> ParseCopiedLists(Bytes record) {
  CopiedHeader header;
  if (record.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, record.data(), sizeof header);
  std::span nodes(reinterpret_cast<const CopiedNode*>(record.data() + sizeof header),
                  (record.size() - sizeof header) / sizeof(CopiedNode));
  CopiedLists copied{.thread_pointer = header.thread_pointer};
  for (size_t list = 0; list < kCopiedLists; ++list) {
    if (header.counts[list] > nodes.size()) return std::nullopt;
    copied.lists[list] = {nodes.first(header.counts[list]), header.ended[list] != 0};
    nodes = nodes.subspan(header.counts[list]);
  }
  return copied;
}

CopiedLists ReadLists(ProcessMemory& memory, const CopyPlan& plan, uint64_t thread_pointer,
                      std::vector<CopiedNode>& nodes) {
  TargetPages reader(memory);
  NodeWorkArea area{};
  CopiedLists copied{.thread_pointer = thread_pointer};
  nodes.resize(kCopiedNodes);
  size_t count = 0;
  for (size_t index = 0; index < kCopiedLists; ++index) {
    const ListPlan& list = plan.lists[index];
    if (list.base != kThreadPointer && list.base != kAddressZero) continue;
    const size_t first = count;
    ListWalk walk{};
    BeginWalk(&reader, &list, list.base == kThreadPointer ? thread_pointer : 0, &walk);
    for (int step = 0; step < kListSteps && count < nodes.size() && !WalkHasEnded(&walk); ++step) {
      const StepResult result = StepWalk(&reader, &list, &walk, &area, &nodes[count]);
      if (result == kStepFailed) break;
      count += result == kStepCopied ? 1 : 0;
    }
    copied.lists[index] = {std::span(nodes).subspan(first, count - first), WalkHasEnded(&walk) != 0};
  }
  return copied;
}

}  // namespace ptop
