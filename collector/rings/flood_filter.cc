#include "collector/rings/flood_filter.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ptop {
namespace {

constexpr size_t kMostAllowances = 8192;
constexpr size_t kMostFloods = 32;
constexpr size_t kMostHeldThreads = 512;
// A thread is still sampled for a moment after the record of its exit.
constexpr size_t kMostHeldExits = 64;

ByteReader FloodRecordBody(Bytes record) { return ByteReader(record.subspan(sizeof(perf_event_header))); }

// The thread that a record of a birth or a name is about, which need not be the one that ran.
int SubjectOf(const RingRecord& record) {
  ByteReader body = FloodRecordBody(record.bytes);
  body.Take(record.header.type == PERF_RECORD_FORK ? 8 : 4);
  return body.Read<int32_t>();
}

ShedMappings::Range RangeOfMapping(Bytes record) {
  constexpr size_t kFieldsBeforePath = 40;
  ByteReader body = FloodRecordBody(record);
  body.U64();
  const RuntimeAddress start{body.U64()};
  const RuntimeAddress end = start + body.U64();
  body.Take(kFieldsBeforePath);
  return {start, end, AsText(body.Take(6)) == "//anon"};
}

// With no place left for it, the nearest range grows.
void AddShedRange(const ShedMappings::Range& added, ShedMappings& shed) {
  ShedMappings::Range* nearest = nullptr;
  uint64_t least_gap = 0;
  for (ShedMappings::Range& range : shed.ranges) {
    const RuntimeAddress start = std::max(range.start, added.start), end = std::min(range.end, added.end);
    const uint64_t gap = start > end ? start - end : 0;
    if (nearest != nullptr && gap >= least_gap) continue;
    nearest = &range;
    least_gap = gap;
  }
  if (nearest == nullptr || (least_gap != 0 && shed.ranges.size() < ShedMappings::kMostRanges))
    return shed.ranges.push_back(added);
  *nearest = {std::min(nearest->start, added.start), std::max(nearest->end, added.end),
              nearest->anonymous && added.anonymous};
}

}  // namespace

bool FloodFilter::Holds(const RingRecord& record) {
  const uint32_t type = record.header.type;
  const bool is_exec = type == PERF_RECORD_COMM && (record.header.misc & PERF_RECORD_MISC_COMM_EXEC);
  if (is_exec || (type == PERF_RECORD_EXIT && record.tid == record.pid)) {
    EndFlood(record.pid);
    allowances_.erase(record.pid);
    return false;
  }
  if (type == PERF_RECORD_EXIT && HoldExit(record)) return true;
  const bool is_fork = type == PERF_RECORD_FORK;
  const bool starts_thread = is_fork && FloodRecordBody(record.bytes).Read<int32_t>() == record.pid;
  const bool may_flood = type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM || starts_thread;
  Flood* const flood = may_flood ? FloodOf(record) : nullptr;
  if (flood == nullptr) {
    if (!floods_.empty()) Release(record, /*with_mappings=*/is_fork);
    return false;
  }
  if (type == PERF_RECORD_MMAP2) {
    HoldMapping(record, *flood);
  } else if (starts_thread) {
    // A new thread takes its creator's name.
    ReleaseThread(record.tid, *flood);
    Hold(SubjectOf(record), *flood) = {.birth = std::string(AsText(record.bytes))};
  } else {
    Hold(SubjectOf(record), *flood).name = AsText(record.bytes);
  }
  return true;
}

FloodFilter::Flood* FloodFilter::FloodOf(const RingRecord& record) {
  if (allowances_.size() > kMostAllowances) allowances_.clear();
  TokenBucket& allowance =
      allowances_.try_emplace(record.pid, kBurstRecords, kRecordsPerSecond).first->second;
  const double left = allowance.LeftAt(record.time);
  if (const auto flood = floods_.find(record.pid); flood != floods_.end()) {
    if (left < kRecordsPerSecond) return flood->second.get();
    EndFlood(record.pid);
  }
  if (left >= 1) {
    allowance.Spend(1);
    return nullptr;
  }
  if (floods_.size() >= kMostFloods) EndFlood(floods_.begin()->first);
  return (floods_[record.pid] = std::make_unique<Flood>()).get();
}

void FloodFilter::HoldMapping(const RingRecord& record, Flood& flood) {
  std::string& place = flood.mappings[flood.mapping_count % kHeldMappings];
  if (flood.mapping_count++ >= kHeldMappings) {
    AddShedRange(RangeOfMapping(std::as_bytes(std::span(place))), flood.shed);
    ++flood.shed.count;
  }
  place = AsText(record.bytes);
}

// A thread that is born and ends with no sample in between is never passed on.
bool FloodFilter::HoldExit(const RingRecord& record) {
  const auto found = floods_.find(record.pid);
  if (found == floods_.end()) return false;
  Flood& flood = *found->second;
  const auto thread = flood.threads.find(record.tid);
  if (thread == flood.threads.end() || thread->second.birth.empty()) return false;
  thread->second.exit = AsText(record.bytes);
  flood.exited.push_back(record.tid);
  if (flood.exited.size() > kMostHeldExits) {
    const auto oldest = flood.threads.find(flood.exited.front());
    if (oldest != flood.threads.end() && !oldest->second.exit.empty()) flood.threads.erase(oldest);
    flood.exited.pop_front();
  }
  return true;
}

FloodFilter::HeldThread& FloodFilter::Hold(int tid, Flood& flood) {
  if (flood.threads.size() >= kMostHeldThreads) ReleaseThreads(flood);
  return flood.threads[tid];
}

void FloodFilter::Release(const RingRecord& record, bool with_mappings) {
  const auto flood = floods_.find(record.pid);
  if (flood == floods_.end()) return;
  ReleaseThread(record.tid, *flood->second);
  ReleaseThread(record.pid, *flood->second);  // Its name is the process's.
  if (with_mappings) ReleaseMappings(record.pid, *flood->second);
}

void FloodFilter::ReleaseThread(int tid, Flood& flood) {
  const auto thread = flood.threads.extract(tid);
  if (!thread) return;
  for (const std::string* record : {&thread.mapped().birth, &thread.mapped().name, &thread.mapped().exit}) {
    if (!record->empty()) pass_on_(std::as_bytes(std::span(*record)));
  }
}

void FloodFilter::ReleaseThreads(Flood& flood) {
  std::vector<int> tids;
  for (const auto& [tid, thread] : flood.threads) tids.push_back(tid);
  // Births first, since they take their creator's name as it was before any that is held.
  std::partition(tids.begin(), tids.end(), [&](int tid) { return !flood.threads[tid].birth.empty(); });
  for (const int tid : tids) ReleaseThread(tid, flood);
}

void FloodFilter::ReleaseMappings(int pid, Flood& flood) {
  const uint64_t first = flood.shed.count;
  flood.shed.pid = pid;
  if (first != 0) on_shed_(std::exchange(flood.shed, {}));
  for (uint64_t next = first; next < flood.mapping_count; ++next)
    pass_on_(std::as_bytes(std::span(flood.mappings[next % kHeldMappings])));
  flood.mapping_count = 0;
}

void FloodFilter::EndFlood(int pid) {
  const auto flood = floods_.extract(pid);
  if (!flood) return;
  ReleaseThreads(*flood.mapped());
  ReleaseMappings(pid, *flood.mapped());
}

}  // namespace ptop
