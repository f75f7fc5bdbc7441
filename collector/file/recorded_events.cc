#include "collector/file/recorded_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/safe_text.h"
#include "base/text.h"
#include "collector/file/file_limits.h"
#include "collector/records/off_cpu_payload.h"
#include "collector/records/raw_record.h"

namespace ptop {
namespace {

template <typename... Integers>
void SwapEach(Integers&... values) {
  ((values = ByteSwap(values)), ...);
}

// The other byte order also lays out bit fields from the other end of each byte.
void MirrorAttrFlags(perf_event_attr& attr) {
  auto* flags = reinterpret_cast<uint8_t*>(&attr) + offsetof(perf_event_attr, read_format) + sizeof(uint64_t);
  for (uint8_t& byte : std::span(flags, sizeof(uint64_t))) {
    uint8_t mirrored = 0;
    for (int bit = 0; bit < 8; ++bit) mirrored |= ((byte >> bit) & 1) << (7 - bit);
    byte = mirrored;
  }
  attr.precise_ip = attr.precise_ip >> 1 | (attr.precise_ip & 1) << 1;
}

std::string CacheEventName(uint64_t config) {
  const std::string cache = WordAt("L1-dcache L1-icache LLC dTLB iTLB branch node", config & 0xff);
  const bool misses = (config >> 16 & 0xff) == PERF_COUNT_HW_CACHE_RESULT_MISS;
  return cache + "-" +
         WordAt(misses ? "load-misses store-misses prefetch-misses" : "loads stores prefetches",
                config >> 8 & 0xff);
}

std::string BareEventName(const perf_event_attr& attr) {
  switch (attr.type) {
    case PERF_TYPE_HARDWARE:
      return WordAt(
          "cycles instructions cache-references cache-misses branches branch-misses bus-cycles "
          "stalled-cycles-frontend stalled-cycles-backend ref-cycles",
          attr.config & UINT32_MAX);
    case PERF_TYPE_SOFTWARE:
      return WordAt(
          "cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults major-faults "
          "alignment-faults emulation-faults dummy bpf-output cgroup-switches",
          attr.config);
    case PERF_TYPE_TRACEPOINT:
      return fmt::format("tracepoint-{}", attr.config);
    case PERF_TYPE_HW_CACHE:
      return CacheEventName(attr.config);
    case PERF_TYPE_RAW:
      return fmt::format("r{:x}", attr.config);
    case PERF_TYPE_BREAKPOINT:
      return fmt::format("mem:{:#x}", attr.bp_addr);
    default:
      return fmt::format("pmu-{}/config={:#x}/", attr.type, attr.config);
  }
}

std::string EventNameOf(const perf_event_attr& attr) {
  std::string modifiers;
  if (attr.exclude_kernel || attr.exclude_user || attr.exclude_hv) {
    modifiers = fmt::format("{}{}{}", attr.exclude_kernel ? "" : "k", attr.exclude_user ? "" : "u",
                            attr.exclude_hv ? "" : "h");
  }
  modifiers.append(attr.precise_ip, 'p');
  return BareEventName(attr) + (modifiers.empty() ? "" : ":") + modifiers;
}

bool RecordsStacks(const perf_event_attr& attr) {
  return (attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) ||
         ((attr.sample_type & PERF_SAMPLE_BRANCH_STACK) && !HasBranchRecords(attr));
}

}  // namespace

std::string WordAt(std::string_view words, uint64_t index) {
  const std::vector<std::string_view> list = Split(words, ' ');
  return index < list.size() ? std::string(list[index]) : fmt::format("unknown-{:#x}", index);
}

Status RecordedEventList::Add(const perf_event_attr& attr, Bytes ids) {
  id_count_ += ids.size() / sizeof(uint64_t);
  if (events_.size() == kMaxRecordedEvents || id_count_ > kMaxRecordedIds) {
    return Failure("it passes the limit of {} events or {} ids", kMaxRecordedEvents, kMaxRecordedIds);
  }
  events_.push_back({.attr = attr});
  ReadWords(ids, swap_, events_.back().ids);
  return OkStatus();
}

std::string RecordedName(std::string_view text) { return SafeText(text.substr(0, kMaxEventNameBytes)); }

perf_event_attr ReadRecordedAttr(Bytes bytes, bool swap) {
  ByteReader reader(bytes, swap);
  reader.U32();
  const uint32_t size = std::max<uint32_t>(reader.U32(), PERF_ATTR_SIZE_VER0);
  perf_event_attr attr{};
  std::copy_n(bytes.begin(), std::min<size_t>({size, bytes.size(), sizeof attr}),
              reinterpret_cast<std::byte*>(&attr));
  if (swap) {
    SwapEach(attr.type, attr.config, attr.sample_period, attr.sample_type, attr.read_format,
             attr.wakeup_events, attr.bp_type, attr.config1, attr.config2, attr.branch_sample_type,
             attr.sample_regs_user, attr.sample_stack_user, attr.clockid, attr.sample_regs_intr,
             attr.aux_watermark, attr.sample_max_stack);
    MirrorAttrFlags(attr);
  }
  attr.size = size;
  return attr;
}

bool HasBranchRecords(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) &&
         !(attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

void DescribeRecordedEvents(std::vector<RecordedEvent>& events) {
  bool leader_has_stacks = false;
  for (RecordedEvent& event : events) {
    const perf_event_attr& attr = event.attr;
    EventDescription& description = event.description;
    if (description.name.empty()) description.name = EventNameOf(attr);
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK)
      description.unit = Unit::kCpuNanoseconds;
    if (description.name == "offcpu-time") description.unit = Unit::kElapsedNanoseconds;
    (attr.freq ? description.frequency : description.fixed_period) = attr.sample_period;
    // A member that never fires gets its samples, and so its stacks, from its leader.
    if (attr.sample_period != 0)
      leader_has_stacks = RecordsStacks(attr) && (attr.sample_type & PERF_SAMPLE_READ);
    description.has_stacks = RecordsStacks(attr) || OffCpuPayloads::CarriedBy(event) ||
                             (attr.sample_period == 0 && leader_has_stacks);
  }
}

}  // namespace ptop
