#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptop {

// Writes integers and padded text in either byte order.
class ByteWriter {
 public:
  explicit ByteWriter(bool big_endian) : big_endian_(big_endian) {}

  ByteWriter& Number(uint64_t value, size_t size);
  ByteWriter& U16(uint64_t value) { return Number(value, 2); }
  ByteWriter& U32(uint64_t value) { return Number(value, 4); }
  ByteWriter& U64(uint64_t value) { return Number(value, 8); }
  ByteWriter& Words(const std::vector<uint64_t>& words);
  ByteWriter& Raw(std::string_view bytes);
  // With at least one NUL, up to a multiple of eight bytes.
  ByteWriter& Text(std::string_view text);

  const std::string& bytes() const { return bytes_; }

 private:
  bool big_endian_;
  std::string bytes_;
};

struct FakeBranch {
  uint64_t from = 0;
  uint64_t to = 0;
  bool mispredicted = false;
  bool predicted = false;
  uint16_t cycles = 0;
};

struct FakeCounter {
  uint64_t id = 0;
  uint64_t value = 0;
};

// Only the fields in the attr's sample_type are written.
struct FakeSample {
  uint16_t cpu_mode = PERF_RECORD_MISC_USER;
  uint64_t ip = 0;
  int32_t pid = 100;
  int32_t tid = 0;  // Zero for the same as the pid.
  uint64_t time = 0;
  uint64_t address = 0;
  uint32_t cpu = 0;
  uint64_t period = 1;
  std::vector<FakeCounter> counters;
  std::vector<uint64_t> callchain;
  std::string raw = "raw!";  // Four bytes more than a multiple of eight.
  std::vector<FakeBranch> branches;
  std::vector<uint64_t> user_registers;
  std::string stack;  // The valid bytes; the rest of the attr's sample_stack_user is filled.
  uint64_t weight = 0;
  uint64_t data_source = 0;
  std::vector<uint64_t> interrupt_registers;
  uint64_t cgroup_id = 0;
};

struct FakeMmap {
  uint16_t cpu_mode = PERF_RECORD_MISC_USER;
  int32_t pid = 100;
  uint64_t time = 0;
  uint64_t start = 0;
  uint64_t length = 0x1000;
  uint64_t offset = 0;
  std::string path;
  std::string build_id;  // Bytes.
  bool executable = true;
};

// cpu-clock with IDENTIFIER, IP, TID, TIME, CPU, PERIOD and sample_id_all, and these fields too.
perf_event_attr FakeAttr(uint64_t more_fields = 0);

// Makes the records that the kernel would write for one event.
class RecordBuilder {
 public:
  explicit RecordBuilder(const perf_event_attr& attr, uint64_t id = 1, bool big_endian = false)
      : attr_(attr), id_(id), big_endian_(big_endian) {}

  std::string Sample(const FakeSample& sample) const;
  std::string Mmap(const FakeMmap& mmap) const;
  std::string Comm(int32_t pid, int32_t tid, std::string_view comm, uint64_t time = 0,
                   bool exec = false) const;
  std::string Fork(int32_t pid, int32_t tid, int32_t parent, uint64_t time) const;
  std::string Exit(int32_t pid, int32_t tid, uint64_t time) const;
  std::string Lost(uint64_t count, uint64_t time) const;
  std::string FinishedRound() const { return Bare(68, ""); }

  ByteWriter Body() const { return ByteWriter(big_endian_); }
  // Any other record of the kernel's, to which this adds the fields of sample_id_all.
  std::string Stamped(uint32_t type, ByteWriter body, int32_t pid, int32_t tid, uint64_t time,
                      uint16_t misc = 0) const;
  std::string Bare(uint32_t type, std::string_view body, uint16_t misc = 0) const;

 private:
  void WriteCounters(const std::vector<FakeCounter>& counters, ByteWriter& body) const;
  void WriteBranches(const std::vector<FakeBranch>& branches, ByteWriter& body) const;

  perf_event_attr attr_;
  uint64_t id_;
  bool big_endian_;
};

}  // namespace ptop
