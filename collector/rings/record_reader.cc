#include "collector/rings/record_reader.h"

#include <bit>
#include <cstring>

#include "arch/architecture.h"
#include "base/clock.h"
#include "collector/records/raw_record.h"

namespace ptop {
namespace {

// The overload ladder, in percent of the queue's capacity.
constexpr size_t kTrimStacksAt = 60;
constexpr size_t kKeepLeavesAt = 80;
constexpr size_t kDropSamplesAt = 100;
constexpr size_t kStopReadingAt = 125;
constexpr size_t kTrimmedStackBytes = 4096;

uint64_t StackPointerOf(const RawSample& sample, const perf_event_attr& attr) {
  static const uint64_t earlier_registers =
      (uint64_t{1} << *ArchitectureOf(HostArch()).PerfRegisterNamed("sp")) - 1;
  ByteReader registers(sample.user_registers.values);
  registers.Take(std::popcount(attr.sample_regs_user & earlier_registers), sizeof(uint64_t));
  return registers.U64();
}

bool IsAboutATask(uint32_t type) {
  return type != PERF_RECORD_KSYMBOL && type != PERF_RECORD_CGROUP && type != PERF_RECORD_THROTTLE &&
         type != PERF_RECORD_LOST_SAMPLES;
}

}  // namespace

RecordReader::Pass RecordReader::Read() {
  Pass pass;
  if (stack_pieces_.is_open()) stack_pieces_.Read(NowNanos());
  pass.complete = merger_.Drain([&](const RingRecord& record) {
    if (record.kind == RingKind::kSwitches && watcher_ != nullptr) {
      if (record.header.type == PERF_RECORD_LOST) OnLost(record);
      if (!watcher_->OnSwitchRing(record) && Admits(record, 0)) watcher_->OnFirstSwitch(record);
    } else if (record.header.type == PERF_RECORD_SAMPLE) {
      OnSample(record);
    } else if (record.header.type == PERF_RECORD_LOST) {
      OnLost(record);
    } else if (queue_.FullerThan(kStopReadingAt)) {
      return false;
    } else {
      OnSideBand(record, pass);
    }
    return true;
  });
  return pass;
}

bool RecordReader::Admits(const RingRecord& record, size_t job) {
  return (!expect_twins_ || twins_.Admits(record, job)) && (!admits_ || admits_(record));
}

void RecordReader::OnSample(const RingRecord& record) {
  const auto found = event_by_id_.find(record.id);
  if (found == event_by_id_.end() && copy_ids_.contains(record.id)) return KeepCopy(record);
  const bool has_copy = record.ring < copies_.size() &&
                        std::exchange(copies_[record.ring].tid, -1) == record.tid && record.tid != -1;
  if (found == event_by_id_.end()) {
    if (watcher_ != nullptr) watcher_->OnOtherSample(record);
    return;
  }
  const Origin origin = found->second;
  ReadTally& tally = tallies_[origin.event];
  ++tally.seen;
  if (!Admits(record, origin.job)) return;
  ++tally.admitted;
  tally.period += PeriodOf(record.bytes, attrs_[origin.event]);

  if (queue_.FullerThan(kDropSamplesAt)) {
    ++tally.dropped;
  } else {
    if (floods_) floods_->BeforeSample(record);
    if (watcher_ != nullptr) watcher_->OnSample(record, origin.event);
    QueueSample(record, origin.event, has_copy);
  }
}

void RecordReader::KeepCopy(const RingRecord& record) {
  ByteReader body(record.bytes.subspan(sizeof record.header));
  body.Take(std::popcount(kLiveSampleType), sizeof(uint64_t));
  const Bytes raw = body.Take(body.U32() / sizeof(uint64_t), sizeof(uint64_t));
  if (raw.empty()) return;
  if (record.ring >= copies_.size()) copies_.resize(record.ring + 1);
  WaitingCopy& copy = copies_[record.ring];
  // The receipt for a stack comes first.
  const bool is_receipt = raw.size() == sizeof(StackReceipt);
  if (std::exchange(copy.tid, record.tid) != record.tid || is_receipt) {
    copy.words.clear();
    copy.stack.reset();
  }
  if (is_receipt) {
    StackReceipt receipt;
    std::memcpy(&receipt, raw.data(), sizeof receipt);
    copy.stack = stack_pieces_.Take(receipt);
    return;
  }
  copy.words.resize(raw.size() / sizeof(uint64_t));
  std::memcpy(copy.words.data(), raw.data(), raw.size());
}

void RecordReader::QueueSample(const RingRecord& record, size_t event, bool has_copy) {
  const perf_event_attr& attr = attrs_[event];
  const bool leaf_only = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) && queue_.FullerThan(kKeepLeavesAt);
  StackPortion portion = leaf_only ? StackPortion::kLeafOnly : StackPortion::kWhole;
  const bool has_dump = (attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;
  if (!has_dump && !has_copy) return QueueWhole(record.bytes, portion);
  RawSample sample;
  if (!ParseSample(record.bytes, attr, sample)) {
    ++tallies_[event].dropped;
    return;
  }
  if (has_copy && !copies_[record.ring].words.empty()) queue_.AppendCopied(copies_[record.ring].words);
  if (!has_dump) return QueueWhole(record.bytes, portion);
  const uint64_t unused =
      queue_.stack_tops().UnusedBytes(record.pid, StackPointerOf(sample, attr) + sample.stack.size());
  size_t stack_limit = leaf_only ? 0 : sample.stack.size() - (unused < sample.stack.size() ? unused : 0);
  if (stack_limit > kTrimmedStackBytes && queue_.FullerThan(kTrimStacksAt)) {
    portion = StackPortion::kTrimmed;
    stack_limit = kTrimmedStackBytes;
  }
  if (has_copy && copies_[record.ring].stack && portion == StackPortion::kWhole)
    queue_.AppendMoreStack(std::move(copies_[record.ring].stack));
  std::byte* room = queue_.Append(CompactSize(record.bytes, sample, stack_limit), portion);
  CopyCompact(record.bytes, sample, room, stack_limit);
}

void RecordReader::OnLost(const RingRecord& record) {
  ByteReader body(record.bytes.subspan(sizeof record.header));
  const auto found = event_by_id_.find(body.U64());
  const uint64_t count = body.U64();
  lost_records_[static_cast<size_t>(record.kind)] += count;
  if (record.kind != RingKind::kSamples) return;
  if (record.ring < copies_.size()) copies_[record.ring].tid = -1;  // Its sample may be among them.
  loss_reported_ = true;
  tallies_[found == event_by_id_.end() ? 0 : found->second.event].reported_lost += count;
}

void RecordReader::OnSideBand(const RingRecord& record, Pass& pass) {
  const uint32_t type = record.header.type;
  pass.saw_tasks |= record.kind == RingKind::kTasks;
  pass.task_records += record.kind == RingKind::kTasks;
  if (type == PERF_RECORD_UNTHROTTLE) return;
  const bool is_admitted = !IsAboutATask(type) || Admits(record, 0);
  if (is_admitted && watcher_ != nullptr) watcher_->OnTaskRecord(record);
  if (!is_admitted || (IsAboutATask(type) && floods_ && floods_->Holds(record))) {
    pass.held_records += record.kind == RingKind::kTasks;
    return;
  }
  if (type == PERF_RECORD_COMM) {
    queue_.stack_tops().Forget(record.pid);
    if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) queue_.pinned_files().OnExec(record.pid);
  }
  if (type == PERF_RECORD_MMAP2)
    pass.missed_file |= !queue_.pinned_files().OnMapping(record.pid, record.time, record.bytes);
  pass.saw_mappings |= type == PERF_RECORD_MMAP2 || type == PERF_RECORD_MMAP;
  QueueWhole(record.bytes);
}

void RecordReader::QueueWhole(Bytes record, StackPortion portion) {
  std::memcpy(queue_.Append(record.size(), portion), record.data(), record.size());
}

}  // namespace ptop
