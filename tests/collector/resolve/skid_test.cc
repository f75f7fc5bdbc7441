#include <gmock/gmock.h>

#include "tests/collector/resolve/resolver_rig.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

// In the kernel, whose chains need no binary.
TEST(Skid, AFunctionThatHasReturnedGoesUnderACallerThatWasSeenToCallIt) {
  constexpr uint64_t kRead = 0xffffffff81001010, kLock = 0xffffffff81002010, kCopy = 0xffffffff81003010;
  const TempDir folder;
  const std::string kallsyms =
      folder.Write("kallsyms",
                   "ffffffff81000000 T _stext\nffffffff81001000 T read\nffffffff81002000 T lock\n"
                   "ffffffff81003000 T copy\nffffffff81004000 T _etext\n");
  ResolverRig rig({.kallsyms = kallsyms}, {.live = true, .arch = HostArch()});
  rig->OnComm({.pid = getpid(), .tid = getpid(), .comm = "job"});
  const auto sample = [&](uint64_t precise, std::vector<uint64_t> chain) {
    chain.insert(chain.begin(), PERF_CONTEXT_KERNEL);
    rig->OnSample({.cpu_mode = PERF_RECORD_MISC_KERNEL,
                   .ip = {precise},
                   .pid = getpid(),
                   .tid = getpid(),
                   .callchain = chain,
                   .precise = true});
  };
  sample(kLock, {kCopy, kRead});
  sample(kRead, {kLock, kRead});
  sample(kLock, {kCopy, kRead});
  sample(kLock, {kRead});
  using testing::Pair;
  EXPECT_THAT(rig.Stacks(), testing::ElementsAre(Pair("job;[truncated];lock", 1), Pair("job;read", 1),
                                                 Pair("job;read;lock", 2)));
}

}  // namespace
}  // namespace ptop
