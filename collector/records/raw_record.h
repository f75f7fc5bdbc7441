#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/byte_reader.h"

namespace ptop {

// Finds the fields of a record where it lies. Nothing here keeps state or touches stack bytes, so
// any thread may use it. Views are unaligned and in the record's byte order; numbers are in the host's.

inline perf_event_header HeaderOf(Bytes record, bool swap = false) {
  ByteReader reader(record, swap);
  return {.type = reader.U32(), .misc = reader.U16(), .size = reader.U16()};
}

// Who made a record, when and where. A sample has these near its start, other records at their end.
struct RecordStamp {
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t cpu = -1;
  uint64_t time = 0;
};

struct RawRegisters {
  uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
  Bytes values;
};

struct RawSample : RecordStamp {
  uint64_t ip = 0;
  uint64_t address = 0;
  uint64_t id = 0;
  uint64_t period = 0;
  Bytes counters;  // PERF_SAMPLE_READ, for CounterReader.
  Bytes callchain;
  Bytes raw;
  Bytes branches;
  RawRegisters user_registers;
  // The whole user stack field, from its size to its dyn_size, and the valid bytes within it.
  Bytes stack_field;
  Bytes stack;
  uint64_t weight = 0;  // With PERF_SAMPLE_WEIGHT_STRUCT, all three parts.
  uint64_t data_source = 0;
  uint64_t transaction = 0;
  RawRegisters interrupt_registers;
  uint64_t physical_address = 0;
  uint64_t cgroup_id = 0;
};

// False if the record is shorter than its fields say.
bool ParseSample(Bytes record, const perf_event_attr& attr, RawSample& sample, bool swap = false);

// Of a sample or any other record of the kernel's. For a sample, its first 64 bytes are enough.
RecordStamp StampOf(Bytes record, const perf_event_attr& attr, bool swap = false);
// Of a sample in host byte order, without parsing the rest.
uint64_t PeriodOf(Bytes sample, const perf_event_attr& attr);
// The bytes that the stamp takes at the end of a record that is not a sample.
size_t TrailerSize(const perf_event_attr& attr);
// Zero if the record has none. All events that share a ring or a file keep it in the same place.
uint64_t IdOf(Bytes record, const perf_event_attr& attr, bool swap = false);

// The size of a sample that keeps only its valid stack bytes, and at most `stack_limit` of them.
size_t CompactSize(Bytes record, const RawSample& sample, size_t stack_limit = SIZE_MAX);
// Writes that sample, which must be in host byte order, to `out`. It decodes like any other.
void CopyCompact(Bytes record, const RawSample& sample, std::byte* out, size_t stack_limit = SIZE_MAX);

// Walks the values that a sample read: its own event's, or its whole group's.
class CounterReader {
 public:
  struct Counter {
    uint64_t value = 0;
    uint64_t id = 0;
  };

  CounterReader(Bytes counters, uint64_t read_format, bool swap);
  bool Next(Counter& counter);

 private:
  ByteReader reader_;
  uint64_t format_;
};

// A callchain, registers or ids, in host byte order.
void ReadWords(Bytes bytes, bool swap, std::vector<uint64_t>& words);
// One entry of RawSample::branches, in host byte order.
perf_branch_entry ReadBranch(ByteReader& reader);

}  // namespace ptop
