#include "collector/records/record_decoder.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace ptop {
namespace {

constexpr size_t kMmapBuildIdBytes = 20;
constexpr uint16_t kMiscFilteredByBpf = 1 << 15;
// Stands for the thread of a counter that is not inherited, and so has one value for all threads.
constexpr int32_t kSharedCounter = INT32_MIN;

// While any profiler asks for build ids, the kernel flags the other profilers' records too, though they hold
// a device. Ids that nobody asked for can also be perf inject's, and those have a hash's length.
bool HoldsBuildId(uint16_t misc, bool asked_for, ByteReader field) {
  const size_t size = field.U8();
  return (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) && (asked_for || size == 16 || size == kMmapBuildIdBytes);
}

void ReadFileIdentity(bool is_build_id, ByteReader& body, MmapRecord& mmap) {
  if (is_build_id) {
    const size_t size = body.U8();
    body.Take(3);
    const Bytes field = body.Take(kMmapBuildIdBytes);
    mmap.build_id = field.first(std::min(size, field.size()));
    return;
  }
  mmap.device_major = body.U32();
  mmap.device_minor = body.U32();
  mmap.inode = body.U64();
  mmap.generation = body.U64();
}

MmapRecord ReadMmapBody(perf_event_header header, uint64_t time, bool build_ids_asked_for, ByteReader& body) {
  const uint16_t mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
  MmapRecord mmap{.pid = body.Read<int32_t>(),
                  .tid = body.Read<int32_t>(),
                  .time = time,
                  .kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL,
                  .guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER,
                  .executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA),
                  .start = {body.U64()},
                  .length = body.U64(),
                  .offset = {body.U64()}};
  if (header.type == PERF_RECORD_MMAP2) {
    ReadFileIdentity(HoldsBuildId(header.misc, build_ids_asked_for, body), body, mmap);
    // Some writers leave the protection zero, and then only the header tells.
    if (const uint32_t protection = body.U32(); protection != 0) mmap.executable = protection & PROT_EXEC;
    body.U32();
  }
  mmap.path = body.CString();
  return mmap;
}

TaskRecord ReadTaskBody(uint16_t misc, ByteReader& body) {
  TaskRecord task{.synthesized = (misc & PERF_RECORD_MISC_FORK_EXEC) != 0};
  task.pid = body.Read<int32_t>();
  task.parent_pid = body.Read<int32_t>();
  task.tid = body.Read<int32_t>();
  task.parent_tid = body.Read<int32_t>();
  task.time = body.U64();
  return task;
}

KsymbolRecord ReadKsymbolBody(ByteReader& body) {
  KsymbolRecord symbol{.start = {body.U64()}, .length = body.U32()};
  body.U16();
  symbol.removed = body.U16() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
  symbol.name = body.CString();
  return symbol;
}

template <typename Element>
bool CanViewAs(Bytes bytes) {
  return reinterpret_cast<uintptr_t>(bytes.data()) % alignof(Element) == 0;
}

template <typename Element>
std::span<const Element> ViewAs(Bytes bytes) {
  return {reinterpret_cast<const Element*>(bytes.data()), bytes.size() / sizeof(Element)};
}

}  // namespace

RecordDecoder::RecordDecoder(std::vector<RecordedEvent> events, bool foreign_byte_order)
    : events_(std::move(events)), swap_(foreign_byte_order) {
  for (size_t event = 0; event < events_.size(); ++event) {
    for (const uint64_t id : events_[event].ids) AddId(id, event);
    build_ids_asked_for_ |= events_[event].attr.build_id != 0;
    same_layout_ &= events_[event].attr.sample_type == events_[0].attr.sample_type;
    if (OffCpuPayloads::CarriedBy(events_[event])) off_cpu_.emplace();
  }
}

void RecordDecoder::AddId(uint64_t id, size_t event, uint64_t period) {
  event_by_id_[id] = event;
  if (period != 0) period_by_id_[id] = period;
}

void RecordDecoder::RemoveId(uint64_t id) {
  event_by_id_.erase(id);
  period_by_id_.erase(id);
  if (const auto shared = counter_values_.find(kSharedCounter); shared != counter_values_.end()) {
    shared->second.erase(id);
  }
}

std::optional<size_t> RecordDecoder::EventWithId(uint64_t id) const {
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> RecordDecoder::EventOf(Bytes record) const {
  if (events_.empty()) return std::nullopt;
  if (events_.size() == 1) return 0;
  const uint64_t id = IdOf(record, events_[0].attr, swap_);
  // The records that perf makes up have no id, and the first event's layout.
  return id == 0 ? 0 : EventWithId(id);
}

uint64_t RecordDecoder::TimeOf(Bytes record) const {
  if (events_.empty()) return 0;
  return StampOf(record, events_[same_layout_ ? 0 : EventOf(record).value_or(0)].attr, swap_).time;
}

Status RecordDecoder::Decode(Bytes record, RecordSink& sink, bool trimmed) {
  const perf_event_header header = HeaderOf(record, swap_);
  if (header.size < sizeof header || header.size > record.size()) {
    return Failure("a record claims a size of {} bytes", header.size);
  }
  if (events_.empty()) return Failure("a record comes before any event is described");
  record = record.first(header.size);
  return header.type == PERF_RECORD_SAMPLE ? DecodeSample(record, sink, trimmed)
                                           : DecodeSideBand(record, sink);
}

std::span<const uint64_t> RecordDecoder::Words(Bytes bytes, std::vector<uint64_t>& spare) const {
  if (!swap_ && CanViewAs<uint64_t>(bytes)) return ViewAs<uint64_t>(bytes);
  ReadWords(bytes, swap_, spare);
  return spare;
}

std::span<const perf_branch_entry> RecordDecoder::Branches(Bytes bytes) {
  if (!swap_ && CanViewAs<perf_branch_entry>(bytes)) return ViewAs<perf_branch_entry>(bytes);
  branches_.resize(bytes.size() / sizeof(perf_branch_entry));
  ByteReader reader(bytes, swap_);
  for (perf_branch_entry& entry : branches_) entry = ReadBranch(reader);
  return branches_;
}

Status RecordDecoder::DecodeSample(Bytes record, RecordSink& sink, bool trimmed) {
  const std::optional<size_t> event = EventOf(record);
  if (!event) {
    ++orphan_samples_;
    return OkStatus();
  }
  const perf_event_attr& attr = events_[*event].attr;
  RawSample raw;
  if (!ParseSample(record, attr, raw, swap_)) return Failure("a sample is shorter than its fields");
  if (!period_by_id_.empty()) {
    if (const auto own = period_by_id_.find(raw.id); own != period_by_id_.end()) raw.period = own->second;
  }
  const uint16_t misc = HeaderOf(record, swap_).misc;
  uint16_t cpu_mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
  if (off_cpu_ && OffCpuPayloads::CarriedBy(events_[*event])) {
    if (!off_cpu_->Unpack(raw, swap_)) return Failure("an off-CPU sample is shorter than its fields");
    cpu_mode = PERF_RECORD_MISC_USER;
  }
  SampleRecord sample{
      .event = *event,
      .cpu_mode = cpu_mode,
      .ip = {raw.ip},
      .pid = raw.pid,
      .tid = raw.tid,
      .cpu = raw.cpu,
      .time = raw.time,
      .period = raw.period,
      .address = {raw.address},
      .weight = attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT ? raw.weight & UINT32_MAX : raw.weight,
      .data_source = raw.data_source,
      .cgroup_id = raw.cgroup_id,
      .callchain = Words(raw.callchain, callchain_),
      .branches = Branches(raw.branches),
      .branches_are_callers = (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0,
      .user_registers = {raw.user_registers.abi, attr.sample_regs_user,
                         Words(raw.user_registers.values, user_registers_)},
      .interrupt_registers = {raw.interrupt_registers.abi, attr.sample_regs_intr,
                              Words(raw.interrupt_registers.values, interrupt_registers_)},
      .user_stack = raw.stack,
      .user_stack_asked = attr.sample_stack_user,
      .precise = attr.precise_ip != 0 || (misc & PERF_RECORD_MISC_EXACT_IP),
      .trimmed = trimmed};
  if (!raw.counters.empty() && (attr.read_format & PERF_FORMAT_ID)) {
    EmitPerCounter(raw, sample, sink);
  } else {
    sink.OnSample(sample);
  }
  return OkStatus();
}

void RecordDecoder::EmitPerCounter(const RawSample& raw, SampleRecord& sample, RecordSink& sink) {
  const perf_event_attr& attr = events_[sample.event].attr;
  auto& values = counter_values_[attr.inherit ? raw.tid : kSharedCounter];
  CounterReader reader(raw.counters, attr.read_format, swap_);
  for (CounterReader::Counter counter; reader.Next(counter);) {
    const std::optional<size_t> member = EventWithId(counter.id);
    if (!member) continue;
    const uint64_t before = std::exchange(values[counter.id], counter.value);
    // A lower value comes from a new thread with an old one's number.
    sample.period = counter.value >= before ? counter.value - before : counter.value;
    sample.event = *member;
    if (sample.period != 0) sink.OnSample(sample);
  }
}

void RecordDecoder::CountLost(size_t event, uint64_t count, uint64_t& advice_counts, RecordSink& sink) {
  const uint64_t reported = std::max(lost_by_rings_, lost_by_totals_);
  advice_counts += count;
  if (advice_counts > reported) sink.OnLost(event, advice_counts - reported);
}

Status RecordDecoder::DecodeSideBand(Bytes record, RecordSink& sink) {
  const perf_event_header header = HeaderOf(record, swap_);
  const size_t event = EventOf(record).value_or(0);
  const perf_event_attr& attr = events_[event].attr;
  const RecordStamp stamp = StampOf(record, attr, swap_);
  ByteReader body(record.subspan(sizeof header), swap_);
  const auto deliver = [&](auto handler, const auto& decoded) {
    if (body.ok()) (sink.*handler)(decoded);
  };
  const auto deliver_thread = [&](auto handler, const auto& decoded) {
    if (off_cpu_) off_cpu_->NoteThread(decoded.pid, decoded.tid);
    deliver(handler, decoded);
  };
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      deliver(&RecordSink::OnMmap, ReadMmapBody(header, stamp.time, build_ids_asked_for_, body));
      break;
    case PERF_RECORD_COMM:
      deliver_thread(&RecordSink::OnComm,
                     CommRecord{body.Read<int32_t>(), body.Read<int32_t>(), stamp.time, body.CString(),
                                (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0});
      break;
    case PERF_RECORD_FORK:
      deliver_thread(&RecordSink::OnFork, ReadTaskBody(header.misc, body));
      break;
    case PERF_RECORD_EXIT: {
      const TaskRecord task = ReadTaskBody(0, body);
      if (task.tid != kSharedCounter) counter_values_.erase(task.tid);
      deliver(&RecordSink::OnExit, task);
      break;
    }
    case PERF_RECORD_KSYMBOL:
      deliver(&RecordSink::OnKsymbol, ReadKsymbolBody(body));
      break;
    case PERF_RECORD_CGROUP:
      if (const uint64_t id = body.U64(); body.ok()) sink.OnCgroup(id, body.CString());
      break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      sink.OnSwitch({stamp.pid, stamp.tid, stamp.time, (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
                     (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0});
      break;
    case PERF_RECORD_LOST: {
      const size_t loser = EventWithId(body.U64()).value_or(event);
      CountLost(loser, body.U64(), lost_by_rings_, sink);
      break;
    }
    case PERF_RECORD_LOST_SAMPLES:
      if (header.misc & kMiscFilteredByBpf) break;
      if (stamp.time == 0 && (attr.read_format & PERF_FORMAT_LOST)) {
        CountLost(event, body.U64(), lost_by_totals_, sink);
      } else {
        sink.OnLost(event, body.U64());
      }
      break;
    case PERF_RECORD_THROTTLE:
      body.U64();
      sink.OnThrottle(EventWithId(body.U64()).value_or(event));
      break;
    case kRecordDeferredCallchain: {
      const uint64_t cookie = body.U64();
      const Bytes frames = body.Take(body.U64(), sizeof(uint64_t));
      if (body.ok()) sink.OnDeferredCallchain(cookie, Words(frames, callchain_));
      break;
    }
    default:
      break;
  }
  return body.ok() ? OkStatus() : Failure("a record of type {} is shorter than its fields", header.type);
}

}  // namespace ptop
