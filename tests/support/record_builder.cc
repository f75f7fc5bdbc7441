#include "tests/support/record_builder.h"

#include <sys/mman.h>

namespace ptop {

ByteWriter& ByteWriter::Number(uint64_t value, size_t size) {
  for (size_t byte = 0; byte < size; ++byte) {
    bytes_ += static_cast<char>(value >> 8 * (big_endian_ ? size - 1 - byte : byte));
  }
  return *this;
}

ByteWriter& ByteWriter::Words(const std::vector<uint64_t>& words) {
  for (const uint64_t word : words) U64(word);
  return *this;
}

ByteWriter& ByteWriter::Raw(std::string_view bytes) {
  bytes_ += bytes;
  return *this;
}

ByteWriter& ByteWriter::Text(std::string_view text) { return Raw(text).Number(0, 8 - text.size() % 8); }

perf_event_attr FakeAttr(uint64_t more_fields) {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.size = sizeof attr;
  attr.config = PERF_COUNT_SW_CPU_CLOCK;
  attr.sample_period = 1000;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | more_fields;
  attr.sample_id_all = 1;
  return attr;
}

void RecordBuilder::WriteCounters(const std::vector<FakeCounter>& counters, ByteWriter& body) const {
  const uint64_t format = attr_.read_format;
  const auto write_times = [&] {
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) body.U64(11);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) body.U64(12);
  };
  if (format & PERF_FORMAT_GROUP) {
    body.U64(counters.size());
    write_times();
  }
  for (const FakeCounter& counter : counters) {
    body.U64(counter.value);
    if (!(format & PERF_FORMAT_GROUP)) write_times();
    if (format & PERF_FORMAT_ID) body.U64(counter.id);
    if (format & PERF_FORMAT_LOST) body.U64(0);
  }
}

void RecordBuilder::WriteBranches(const std::vector<FakeBranch>& branches, ByteWriter& body) const {
  body.U64(branches.size());
  if (attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) body.U64(7);
  for (const FakeBranch& branch : branches) {
    const uint64_t wrong = branch.mispredicted, right = branch.predicted, cycles = branch.cycles;
    body.U64(branch.from).U64(branch.to);
    body.U64(big_endian_ ? wrong << 63 | right << 62 | cycles << 44 : wrong | right << 1 | cycles << 4);
  }
}

std::string RecordBuilder::Sample(const FakeSample& sample) const {
  const uint64_t type = attr_.sample_type;
  ByteWriter body = Body();
  const auto write_registers = [&](const std::vector<uint64_t>& values) {
    body.U64(values.empty() ? PERF_SAMPLE_REGS_ABI_NONE : PERF_SAMPLE_REGS_ABI_64).Words(values);
  };
  if (type & PERF_SAMPLE_IDENTIFIER) body.U64(id_);
  if (type & PERF_SAMPLE_IP) body.U64(sample.ip);
  if (type & PERF_SAMPLE_TID) body.U32(sample.pid).U32(sample.tid != 0 ? sample.tid : sample.pid);
  if (type & PERF_SAMPLE_TIME) body.U64(sample.time);
  if (type & PERF_SAMPLE_ADDR) body.U64(sample.address);
  if (type & PERF_SAMPLE_ID) body.U64(id_);
  if (type & PERF_SAMPLE_STREAM_ID) body.U64(id_);
  if (type & PERF_SAMPLE_CPU) body.U32(sample.cpu).U32(0);
  if (type & PERF_SAMPLE_PERIOD) body.U64(sample.period);
  if (type & PERF_SAMPLE_READ) WriteCounters(sample.counters, body);
  if (type & PERF_SAMPLE_CALLCHAIN) body.U64(sample.callchain.size()).Words(sample.callchain);
  if (type & PERF_SAMPLE_RAW) body.U32(sample.raw.size()).Raw(sample.raw);
  if (type & PERF_SAMPLE_BRANCH_STACK) WriteBranches(sample.branches, body);
  if (type & PERF_SAMPLE_REGS_USER) write_registers(sample.user_registers);
  if (type & PERF_SAMPLE_STACK_USER) {
    std::string dump = sample.stack;
    dump.resize(dump.empty() ? 0 : attr_.sample_stack_user, '?');
    body.U64(dump.size()).Raw(dump);
    if (!dump.empty()) body.U64(sample.stack.size());
  }
  if (type & PERF_SAMPLE_WEIGHT_TYPE) body.U64(sample.weight);
  if (type & PERF_SAMPLE_DATA_SRC) body.U64(sample.data_source);
  if (type & PERF_SAMPLE_TRANSACTION) body.U64(0);
  if (type & PERF_SAMPLE_REGS_INTR) write_registers(sample.interrupt_registers);
  if (type & PERF_SAMPLE_PHYS_ADDR) body.U64(0);
  if (type & PERF_SAMPLE_CGROUP) body.U64(sample.cgroup_id);
  return Bare(PERF_RECORD_SAMPLE, body.bytes(), sample.cpu_mode);
}

std::string RecordBuilder::Mmap(const FakeMmap& mmap) const {
  ByteWriter body = Body();
  body.U32(mmap.pid).U32(mmap.pid).U64(mmap.start).U64(mmap.length).U64(mmap.offset);
  std::string id = mmap.build_id;
  id.resize(20);
  body.Number(mmap.build_id.size(), 1).Number(0, 3).Raw(id);
  body.U32(PROT_READ | (mmap.executable ? PROT_EXEC : 0)).U32(MAP_PRIVATE).Text(mmap.path);
  const uint16_t misc = mmap.cpu_mode | (mmap.build_id.empty() ? 0 : PERF_RECORD_MISC_MMAP_BUILD_ID) |
                        (mmap.executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
  return Stamped(PERF_RECORD_MMAP2, body, mmap.pid, mmap.pid, mmap.time, misc);
}

std::string RecordBuilder::Comm(int32_t pid, int32_t tid, std::string_view comm, uint64_t time,
                                bool exec) const {
  return Stamped(PERF_RECORD_COMM, Body().U32(pid).U32(tid).Text(comm), pid, tid, time,
                 exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
}

std::string RecordBuilder::Fork(int32_t pid, int32_t tid, int32_t parent, uint64_t time) const {
  return Stamped(PERF_RECORD_FORK, Body().U32(pid).U32(parent).U32(tid).U32(parent).U64(time), parent, parent,
                 time);
}

std::string RecordBuilder::Exit(int32_t pid, int32_t tid, uint64_t time) const {
  return Stamped(PERF_RECORD_EXIT, Body().U32(pid).U32(1).U32(tid).U32(1).U64(time), pid, tid, time);
}

std::string RecordBuilder::Lost(uint64_t count, uint64_t time) const {
  return Stamped(PERF_RECORD_LOST, Body().U64(id_).U64(count), 0, 0, time);
}

std::string RecordBuilder::Stamped(uint32_t type, ByteWriter body, int32_t pid, int32_t tid, uint64_t time,
                                   uint16_t misc) const {
  const uint64_t fields = attr_.sample_id_all ? attr_.sample_type : 0;
  if (fields & PERF_SAMPLE_TID) body.U32(pid).U32(tid);
  if (fields & PERF_SAMPLE_TIME) body.U64(time);
  if (fields & PERF_SAMPLE_ID) body.U64(id_);
  if (fields & PERF_SAMPLE_STREAM_ID) body.U64(id_);
  if (fields & PERF_SAMPLE_CPU) body.U64(0);
  if (fields & PERF_SAMPLE_IDENTIFIER) body.U64(id_);
  return Bare(type, body.bytes(), misc);
}

std::string RecordBuilder::Bare(uint32_t type, std::string_view body, uint16_t misc) const {
  return Body().U32(type).U16(misc).U16(sizeof(perf_event_header) + body.size()).Raw(body).bytes();
}

}  // namespace ptop
