#include <gmock/gmock.h>

#include "tests/support/paths.h"
#include "tests/support/perf_data_builder.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

TEST(ForeignRecording, Aarch64WithSignedReturnAddressesUnwindsThroughSymfs) {
  const TempDir folder;
  const Outcome build = RunShell("mkdir -p root/bin && aarch64-linux-gnu-as -o chain.o " +
                                     SourcePath("tests/programs/aarch64_chain.s") +
                                     " && aarch64-linux-gnu-ld -Ttext=0x10000 -o root/bin/chain chain.o",
                                 folder.path());
  ASSERT_EQ(build.status, 0) << build.err;

  constexpr uint64_t kText = 0xaaaa12340000, kSp = 0xffffdead0000, kSignature = 0x0035ULL << 48;
  perf_event_attr attr = FakeAttr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  attr.sample_regs_user = 15ULL << 29;  // X29, LR, SP, PC.
  attr.sample_stack_user = 256;
  const PerfDataBuilder file{.events = {{"cycles", attr}}, .machine = "aarch64"};
  const RecordBuilder records = file.Records();
  ByteWriter stack(/*big_endian=*/false);
  stack.Words({kSp + 32, kSignature | (kText + 0x50), 0, 0});
  stack.Words({0, kSignature | (kText + 4), 0, 0, 0, 0});
  folder.Write("perf.data",
               file.Build(records.Comm(100, 100, "chain") +
                          records.Mmap({.start = kText, .offset = 0x10000, .path = "/bin/chain"}) +
                          records.Sample({.ip = kText + 0xc0,
                                          .time = 1,
                                          .user_registers = {kSp, kText + 0x90, kSp, kText + 0xc0},
                                          .stack = stack.bytes()})));

  EXPECT_EQ(RunPtop({"report", "--symfs", "root", "--format", "folded"}, folder.path()).out,
            "chain;_start;outer;middle;leaf 1\n");
  EXPECT_THAT(RunPtop({"report", "--format", "folded"}, folder.path()).out,
              testing::StartsWith("chain;[truncated];"));
}

}  // namespace
}  // namespace ptop
