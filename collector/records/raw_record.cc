#include "collector/records/raw_record.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ptop {
namespace {

constexpr size_t kFieldBytes = sizeof(uint64_t);
constexpr uint64_t kBranchCountersFlag = uint64_t{1} << 19;  // Linux 6.8.
constexpr uint64_t kReadTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

uint64_t FieldIf(uint64_t present, ByteReader& reader) { return present != 0 ? reader.U64() : 0; }

Bytes TakeFields(uint64_t present_bits, ByteReader& reader) {
  return reader.Take(std::popcount(present_bits), kFieldBytes);
}

Bytes TakenSince(Bytes before, const ByteReader& reader) {
  return before.first(before.size() - reader.rest().size());
}

void ReadThreadAndTime(uint64_t type, ByteReader& reader, RecordStamp& stamp) {
  if (type & PERF_SAMPLE_TID) {
    stamp.pid = reader.Read<int32_t>();
    stamp.tid = reader.Read<int32_t>();
  }
  stamp.time = FieldIf(type & PERF_SAMPLE_TIME, reader);
}

void ReadCpuField(uint64_t type, ByteReader& reader, RecordStamp& stamp) {
  if (!(type & PERF_SAMPLE_CPU)) return;
  stamp.cpu = reader.Read<int32_t>();
  reader.U32();
}

Bytes TakeCounters(uint64_t format, ByteReader& reader) {
  const Bytes start = reader.rest();
  const uint64_t count = format & PERF_FORMAT_GROUP ? reader.U64() : 1;
  TakeFields(format & kReadTimes, reader);
  reader.Take(count, kFieldBytes * (1 + std::popcount(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST))));
  return TakenSince(start, reader);
}

Bytes TakeBranches(uint64_t branch_type, ByteReader& reader) {
  const uint64_t count = reader.U64();
  TakeFields(branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, reader);
  const Bytes branches = reader.Take(count, sizeof(perf_branch_entry));
  if (branch_type & kBranchCountersFlag) reader.Take(count, kFieldBytes);
  return branches;
}

RawRegisters TakeRegisters(uint64_t mask, ByteReader& reader) {
  const uint64_t abi = reader.U64();
  return {abi, TakeFields(abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask, reader)};
}

void TakeUserStack(ByteReader& reader, RawSample& sample) {
  const Bytes start = reader.rest();
  const Bytes dump = reader.Take(reader.U64());
  sample.stack = dump.first(std::min<uint64_t>(dump.size(), FieldIf(dump.size(), reader)));
  sample.stack_field = TakenSince(start, reader);
}

size_t PaddedStackSize(size_t valid) { return (valid + kFieldBytes - 1) / kFieldBytes * kFieldBytes; }

size_t KeptStackSize(const RawSample& sample, size_t limit) {
  return std::min(sample.stack.size(), limit / kFieldBytes * kFieldBytes);
}

std::byte* PutBytes(std::byte* out, const void* data, size_t size) {
  std::memcpy(out, data, size);
  return out + size;
}

}  // namespace

[[gnu::flatten]] bool ParseSample(Bytes record, const perf_event_attr& attr, RawSample& sample, bool swap) {
  const uint64_t type = attr.sample_type;
  ByteReader reader(record, swap);
  reader.Take(sizeof(perf_event_header));
  sample = {};
  sample.id = FieldIf(type & PERF_SAMPLE_IDENTIFIER, reader);
  sample.ip = FieldIf(type & PERF_SAMPLE_IP, reader);
  ReadThreadAndTime(type, reader, sample);
  sample.address = FieldIf(type & PERF_SAMPLE_ADDR, reader);
  if (type & PERF_SAMPLE_ID) sample.id = reader.U64();
  TakeFields(type & PERF_SAMPLE_STREAM_ID, reader);
  ReadCpuField(type, reader, sample);
  sample.period = type & PERF_SAMPLE_PERIOD ? reader.U64() : attr.sample_period;
  if (type & PERF_SAMPLE_READ) sample.counters = TakeCounters(attr.read_format, reader);
  if (type & PERF_SAMPLE_CALLCHAIN) sample.callchain = reader.Take(reader.U64(), kFieldBytes);
  if (type & PERF_SAMPLE_RAW) sample.raw = reader.Take(reader.U32());
  if (type & PERF_SAMPLE_BRANCH_STACK) sample.branches = TakeBranches(attr.branch_sample_type, reader);
  if (type & PERF_SAMPLE_REGS_USER) sample.user_registers = TakeRegisters(attr.sample_regs_user, reader);
  if (type & PERF_SAMPLE_STACK_USER) TakeUserStack(reader, sample);
  sample.weight = FieldIf(type & PERF_SAMPLE_WEIGHT_TYPE, reader);
  sample.data_source = FieldIf(type & PERF_SAMPLE_DATA_SRC, reader);
  sample.transaction = FieldIf(type & PERF_SAMPLE_TRANSACTION, reader);
  if (type & PERF_SAMPLE_REGS_INTR) sample.interrupt_registers = TakeRegisters(attr.sample_regs_intr, reader);
  sample.physical_address = FieldIf(type & PERF_SAMPLE_PHYS_ADDR, reader);
  sample.cgroup_id = FieldIf(type & PERF_SAMPLE_CGROUP, reader);
  return reader.ok();
}

size_t TrailerSize(const perf_event_attr& attr) {
  constexpr uint64_t kFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                               PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  return attr.sample_id_all ? kFieldBytes * std::popcount(attr.sample_type & kFields) : 0;
}

[[gnu::flatten]] RecordStamp StampOf(Bytes record, const perf_event_attr& attr, bool swap) {
  const uint64_t type = attr.sample_type;
  const bool is_sample = HeaderOf(record, swap).type == PERF_RECORD_SAMPLE;
  RecordStamp stamp;
  ByteReader reader(record, swap);
  if (is_sample) {
    reader.Take(sizeof(perf_event_header));
    TakeFields(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP), reader);
  } else {
    const size_t size = TrailerSize(attr);
    if (size == 0 || size + sizeof(perf_event_header) > record.size()) return stamp;
    reader.Take(record.size() - size);
  }
  ReadThreadAndTime(type, reader, stamp);
  if (!(type & PERF_SAMPLE_CPU)) return stamp;
  TakeFields(type & ((is_sample ? PERF_SAMPLE_ADDR : 0) | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID), reader);
  ReadCpuField(type, reader, stamp);
  return stamp;
}

[[gnu::flatten]] uint64_t PeriodOf(Bytes sample, const perf_event_attr& attr) {
  constexpr uint64_t kBefore = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                               PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  if (!(attr.sample_type & PERF_SAMPLE_PERIOD)) return attr.sample_period;
  ByteReader reader(sample);
  reader.Take(sizeof(perf_event_header));
  TakeFields(attr.sample_type & kBefore, reader);
  return reader.U64();
}

uint64_t IdOf(Bytes record, const perf_event_attr& attr, bool swap) {
  const uint64_t type = attr.sample_type;
  if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))) return 0;
  const bool at_edge = type & PERF_SAMPLE_IDENTIFIER;
  ByteReader reader(record, swap);
  if (HeaderOf(record, swap).type == PERF_RECORD_SAMPLE) {
    constexpr uint64_t kBefore = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    reader.Take(sizeof(perf_event_header));
    TakeFields(at_edge ? 0 : type & kBefore, reader);
    return reader.U64();
  }
  const size_t from_end = 1 + (at_edge ? 0 : std::popcount(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
  if (!attr.sample_id_all || record.size() <= from_end * kFieldBytes) return 0;
  reader.Take(record.size() - from_end * kFieldBytes);
  return reader.U64();
}

size_t CompactSize(Bytes record, const RawSample& sample, size_t stack_limit) {
  if (sample.stack_field.empty()) return record.size();
  const size_t kept = KeptStackSize(sample, stack_limit);
  const size_t field = kept == 0 ? kFieldBytes : PaddedStackSize(kept) + 2 * kFieldBytes;
  return record.size() - sample.stack_field.size() + field;
}

void CopyCompact(Bytes record, const RawSample& sample, std::byte* out, size_t stack_limit) {
  if (sample.stack_field.empty()) {
    PutBytes(out, record.data(), record.size());
    return;
  }
  const Bytes before = record.first(sample.stack_field.data() - record.data());
  const Bytes after = record.subspan(before.size() + sample.stack_field.size());
  const uint64_t kept = KeptStackSize(sample, stack_limit);
  const uint64_t padded = PaddedStackSize(kept);
  std::byte* next = PutBytes(out, before.data(), before.size());
  next = PutBytes(next, &padded, sizeof padded);
  if (kept != 0) {
    next = std::fill_n(PutBytes(next, sample.stack.data(), kept), padded - kept, std::byte{});
    next = PutBytes(next, &kept, sizeof kept);
  }
  const auto size = static_cast<uint16_t>(PutBytes(next, after.data(), after.size()) - out);
  PutBytes(out + offsetof(perf_event_header, size), &size, sizeof size);
}

CounterReader::CounterReader(Bytes counters, uint64_t read_format, bool swap)
    : reader_(counters, swap), format_(read_format) {
  if (format_ & PERF_FORMAT_GROUP) TakeFields(format_ & (PERF_FORMAT_GROUP | kReadTimes), reader_);
}

bool CounterReader::Next(Counter& counter) {
  counter.value = reader_.U64();
  if (!(format_ & PERF_FORMAT_GROUP)) TakeFields(format_ & kReadTimes, reader_);
  counter.id = FieldIf(format_ & PERF_FORMAT_ID, reader_);
  TakeFields(format_ & PERF_FORMAT_LOST, reader_);
  return reader_.ok();
}

void ReadWords(Bytes bytes, bool swap, std::vector<uint64_t>& words) {
  words.resize(bytes.size() / kFieldBytes);
  ByteReader reader(bytes, swap);
  for (uint64_t& word : words) word = reader.U64();
}

perf_branch_entry ReadBranch(ByteReader& reader) {
  perf_branch_entry entry{};
  entry.from = reader.U64();
  entry.to = reader.U64();
  const uint64_t flags = reader.U64();
  // A big-endian compiler lays bit fields out from the top.
  const bool from_top = reader.swaps() == (std::endian::native == std::endian::little);
  int position = 0;
  const auto next = [&](int width) {
    position += width;
    return (flags >> (from_top ? 64 - position : position - width)) & ((1U << width) - 1);
  };
  entry.mispred = next(1);
  entry.predicted = next(1);
  entry.in_tx = next(1);
  entry.abort = next(1);
  entry.cycles = next(16);
  entry.type = next(4);
  return entry;
}

}  // namespace ptop
