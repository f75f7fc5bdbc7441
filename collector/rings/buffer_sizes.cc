#include "collector/rings/buffer_sizes.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace ptop {
namespace {

constexpr uint32_t kSmallestStackDump = 8 << 10;
// A ring holds at least this share of a second, or the reader could not be late at all.
constexpr uint64_t kRingFillsPerSecond = 20;
// On a large machine, each ring may take this much beyond the budget: less would cut everyday stacks.
constexpr uint64_t kRingAllowance = 2 << 20;
constexpr uint64_t kLargestRing = 1 << 30;
constexpr uint64_t kLargestQueue = 256 << 20;
constexpr size_t kSmallestTaskRing = 16 << 10;

size_t WholeRing(uint64_t bytes) {
  return std::bit_ceil(std::clamp<uint64_t>(bytes, sysconf(_SC_PAGESIZE), kLargestRing));
}

}  // namespace

BufferSizer::BufferSizer(const SamplingOptions& options, uint64_t samples_per_second, size_t cpus,
                         size_t budget)
    : options_(options), rate_(samples_per_second), cpus_(cpus), budget_(budget) {}

uint32_t BufferSizer::WantedDump() const {
  if (options_.stacks != StackCollection::kUnwind) return 0;
  if (options_.stack_dump_bytes == 0) return kLargestStackDump;
  return (std::min(options_.stack_dump_bytes, kLargestStackDump) + 7) & ~7U;
}

uint64_t BufferSizer::RecordBytes(uint32_t dump) const {
  return 64 + dump + (options_.stacks != StackCollection::kNone ? 640 : 0) +
         (options_.branch_filter.empty() ? 0 : 800) +
         (options_.interrupt_registers || options_.spare_registers ? 256 : 0);
}

size_t BufferSizer::SmallestRing() const {
  const uint32_t dump =
      options_.stack_dump_bytes != 0 ? WantedDump() : std::min(WantedDump(), kSmallestStackDump);
  return WholeRing(4 * RecordBytes(dump));
}

RingSizes BufferSizer::Preferred() const {
  const uint64_t one_second = rate_ * RecordBytes(WantedDump());
  const uint64_t share = std::bit_floor(std::max<uint64_t>(budget_ / cpus_, 1));
  const uint64_t limit = std::max(share, std::min(one_second / 4, kRingAllowance));
  const uint64_t wanted = std::max<uint64_t>(std::min(one_second, limit), 16 * RecordBytes(WantedDump()));
  return {
      .samples = std::max(WholeRing(options_.ring_bytes != 0 ? options_.ring_bytes : wanted), SmallestRing()),
      .tasks = WholeRing(cpus_ <= 16 ? 256 << 10 : 128 << 10),
      .switches = options_.switch_records ? WholeRing(cpus_ <= 16 ? 2 << 20 : 1 << 20) : 0};
}

bool BufferSizer::Shrink(RingSizes& sizes) const {
  const size_t before = sizes.samples + sizes.tasks + sizes.switches;
  if (options_.ring_bytes == 0 && sizes.samples >= sizes.tasks)
    sizes.samples = std::max(sizes.samples / 2, SmallestRing());
  if (sizes.tasks > sizes.samples / 8) sizes.tasks = WholeRing(std::max(sizes.tasks / 2, kSmallestTaskRing));
  if (sizes.switches > sizes.samples) sizes.switches = sizes.samples;
  return sizes.samples + sizes.tasks + sizes.switches < before;
}

uint32_t BufferSizer::StackDump(size_t ring) const {
  if (options_.stack_dump_bytes != 0 || WantedDump() == 0) return WantedDump();
  const uint64_t affordable = ring / std::max<uint64_t>(rate_ / kRingFillsPerSecond, 8);
  return std::clamp<uint64_t>(affordable, kSmallestStackDump, kLargestStackDump) & ~uint64_t{7};
}

size_t BufferSizer::Watermark(size_t ring) const {
  const bool roomy = ring >= rate_ * RecordBytes(StackDump(ring)) / 2;
  return roomy ? ring / 2 : ring / 4;
}

size_t BufferSizer::QueueCapacity() const {
  // Enough to ride out two seconds in which the resolver reads a large binary.
  const uint64_t wanted = 2 * rate_ * cpus_ * RecordBytes(WantedDump());
  // On a large machine the budget would not even outlast one pruning of the stack store.
  const uint64_t most = std::max<uint64_t>(budget_, uint64_t{Preferred().samples} * cpus_ / 4);
  return std::max<uint64_t>(std::min({wanted, most, kLargestQueue}), 8 << 20);
}

}  // namespace ptop
