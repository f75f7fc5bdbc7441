#include "tests/fuzz/seed_recordings.h"

#include <bit>

#include "arch/x86.h"
#include "collector/file/record_types.h"
#include "collector/records/records.h"

namespace ptop {
namespace {

constexpr uint64_t kSeedCode = 0x401080;
constexpr uint64_t kSeedStack = 0x7ffc0000;

std::string SeedMappings(const RecordBuilder& out) {
  constexpr uint16_t kKernel = PERF_RECORD_MISC_KERNEL;
  return out.Mmap({.cpu_mode = kKernel,
                   .pid = -1,
                   .start = kSeedKernelAddress,
                   .offset = kSeedKernelAddress,
                   .path = "[kernel.kallsyms]_stext"}) +
         out.Mmap({.cpu_mode = kKernel, .pid = -1, .start = kSeedKernelAddress + 0x1000, .path = "/a-b.ko"}) +
         out.Comm(100, 100, "chain", 1, true) +
         out.Mmap({.time = 2, .start = 0x400000, .length = 0x5000, .path = "/chain"}) +
         out.Mmap({.time = 3, .start = 0x500000, .path = "[vdso]", .build_id = std::string(20, 'b')}) +
         out.Mmap({.time = 4, .start = kSeedJitAddress, .path = "//anon"}) +
         out.Mmap({.time = 5, .start = 0x600000, .path = "/tmp/jit-100.dump"}) + out.Fork(101, 101, 100, 6) +
         out.Stamped(PERF_RECORD_CGROUP, out.Body().U64(9).Text("/web"), 100, 100, 7) +
         out.Stamped(PERF_RECORD_KSYMBOL, out.Body().U64(0x8000).U32(64).U16(1).U16(0).Text("bpf"), 0, 0, 8);
}

std::string SeedSamples(const RecordBuilder& out, bool deferred) {
  std::vector<uint64_t> registers(std::popcount(kX86_64Architecture.perf_mask), kSeedStack);
  registers[8] = kSeedCode;
  FakeSample sample{.ip = kSeedCode,
                    .time = 30,
                    .address = 0x404000,
                    .counters = {{1, 10}, {2, 20}},
                    .callchain = {PERF_CONTEXT_USER, kSeedCode, kSeedJitAddress + 4, 0x500010},
                    .branches = {{kSeedCode, kSeedKernelAddress, true, false, 3}, {1, kSeedJitAddress}},
                    .user_registers = registers,
                    .stack = out.Body().Words({kSeedCode + 200, kSeedStack + 24, kSeedCode}).bytes(),
                    .weight = 5,
                    .data_source = 0x29080142,
                    .interrupt_registers = registers,
                    .cgroup_id = 9};
  const std::string in_user = out.Sample(sample);
  sample.cpu_mode = PERF_RECORD_MISC_KERNEL;
  sample.ip = kSeedKernelAddress + 8;
  sample.time = 20;
  sample.counters = {{1, 15}, {2, 20}};
  sample.callchain = {PERF_CONTEXT_KERNEL, sample.ip, sample.ip + 0x1000,
                      deferred ? kContextUserDeferred : static_cast<uint64_t>(PERF_CONTEXT_USER), kSeedCode};
  return in_user + out.FinishedRound() + out.Sample(sample) +
         out.Stamped(kRecordDeferredCallchain, out.Body().Words({kSeedCode, 1, kSeedCode}), 100, 100, 31);
}

std::string SeedEndings(const RecordBuilder& out) {
  return out.Lost(3, 40) + out.Stamped(PERF_RECORD_LOST_SAMPLES, out.Body().U64(4), 100, 100, 0) +
         out.Stamped(PERF_RECORD_THROTTLE, out.Body().Words({41, 1, 1}), 100, 100, 41) +
         out.Stamped(PERF_RECORD_SWITCH, out.Body(), 100, 100, 42) + out.Exit(100, 100, 43) +
         out.Bare(kRecordEventUpdate, out.Body().U64(2).U64(1).Text("renamed").bytes()) +
         out.Bare(kRecordAuxTrace, out.Body().U64(0).bytes());
}

std::map<uint32_t, std::string> SeedFeatures(const RecordBuilder& out) {
  const std::string text = out.Body().U32(8).Text("perf").bytes();
  return {{2, out.Bare(0, out.Body().U32(-1).Raw(std::string(24, 'b')).Text("/vmlinux").bytes(), 1)},
          {5, text},
          {10, out.Body().U64(1 << 20).bytes()},
          {11, out.Body().U32(1).Raw(text).bytes()},
          {16, out.Body().U32(1).U32(4).Raw(text).bytes()},
          {21, out.Body().U64(20).U64(30).bytes()},
          {27, out.Body().U32(1).U32(1).U32(3).U32(9).bytes()},
          {29, out.Body().U32(1).U32(1).U64(1 << 30).U64(1 << 20).bytes()}};
}

perf_event_attr SeedAttr(uint64_t fields) {
  perf_event_attr attr = FakeAttr(fields);
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST;
  attr.sample_regs_user = attr.sample_regs_intr = kX86_64Architecture.perf_mask;
  attr.sample_stack_user = 64;
  return attr;
}

}  // namespace

std::vector<SeedRecording> SeedRecordings() {
  constexpr uint64_t kFieldSets[] = {PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP,
                                     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                     PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_ADDR |
                                         PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
                                     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ};
  std::vector<SeedRecording> seeds;
  for (const uint64_t fields : kFieldSets) {
    for (const bool big_endian : {false, true}) {
      const bool grouped = fields & PERF_SAMPLE_READ;
      PerfDataBuilder file{.big_endian = big_endian, .one_group = grouped};
      file.events.assign(grouped ? 2 : 1, {big_endian ? "" : "cpu-clock", SeedAttr(fields)});
      const RecordBuilder out = file.Records();
      if (grouped) file.more_features = SeedFeatures(out);
      seeds.push_back({file, SeedMappings(out) + SeedSamples(out, grouped) + SeedEndings(out)});
    }
  }
  return seeds;
}

}  // namespace ptop
