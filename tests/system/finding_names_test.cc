#include <gmock/gmock.h>
#include <unistd.h>

#include "base/files.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;
using testing::Not;

class FindingNames : public testing::Test {
 protected:
  // In the script, `profile` prints a command's folded stacks, and $P holds the hard cases' programs.
  Outcome Script(const std::string& script, std::vector<std::string> launcher = {}) const {
    launcher.insert(launcher.end(),
                    {"sh", "-ec",
                     fmt::format("P={}; profile() {{ {} -g -e cpu-clock --format folded \"$@\"; }}\n{}",
                                 ProgramPath("hard"), PtopPath(), script)});
    return RunCommand(launcher, folder_.path());
  }

  TempDir folder_;
};

TEST_F(FindingNames, AStrippedProgramSaysWhatToInstall) {
  EXPECT_THAT(Script("profile -- $P/stripped 1").err,
              HasSubstr("stripped is stripped: for its names, install"));
}

TEST_F(FindingNames, SymfsSuppliesAnUnstrippedCopy) {
  const Outcome outcome =
      Script("mkdir -p fs$PWD; cp $P/pie fs$PWD/app; strip $P/pie -o app; profile --symfs fs -- ./app 1");
  EXPECT_THAT(outcome.out, HasSubstr(";main;outer;middle;spin")) << outcome.err;
}

TEST_F(FindingNames, ADownloadNamesSamplesThatCameBeforeIt) {
  if (geteuid() != 0) GTEST_SKIP() << "a private network needs root";
  // debuginfod listens on every interface, so it gets a network that has only loopback.
  const Outcome outcome = Script(R"sh(
      mkdir served; cp $P/pie served; strip $P/pie -o app
      ip link set lo up
      env -u DEBUGINFOD_URLS debuginfod -F -d :memory: -p 8002 served >/dev/null 2>&1 &
      export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy='*'
      until debuginfod-find debuginfo ./app >/dev/null 2>&1; do rm -rf cache; sleep 0.1; done
      rm -rf cache
      profile -- ./app 1)sh",
                                 {"unshare", "-n"});
  EXPECT_THAT(outcome.out, HasSubstr(";main;outer;middle;spin")) << outcome.err;
  EXPECT_THAT(outcome.out, Not(HasSubstr(";app+0x")));
}

TEST_F(FindingNames, AProgramOnAnOverlayIsNamed) {
  if (geteuid() != 0) GTEST_SKIP() << "mounting needs root";
  const Outcome outcome = Script(R"sh(
      mkdir low high work top; cp $P/no_build_id low/app
      mount -t overlay none -o lowerdir=low,upperdir=high,workdir=work top || exit 77
      profile -- top/app 1)sh",
                                 {"unshare", "-m"});
  if (outcome.status == 77) GTEST_SKIP() << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(";main;outer;middle;spin")) << outcome.err;
}

TEST_F(FindingNames, AFifoAsDebugFileHoldsNothingUp) {
  const Outcome outcome = Script("cp $P/debuglink .; mkfifo debuglink.debug; profile -- ./debuglink 1");
  EXPECT_THAT(outcome.out, HasSubstr(";debuglink+0x")) << outcome.err;
}

TEST_F(FindingNames, ABpfProgramThatIsLoadedLaterIsNamed) {
  if (ReadFile("/proc/sys/net/core/bpf_jit_kallsyms").value_or("") != "1\n")
    GTEST_SKIP() << "BPF programs have no symbols";
  const Outcome outcome = Script("profile -- " + ProgramPath("bpf_spin"));
  if (outcome.status == 77) GTEST_SKIP() << "the kernel refuses BPF programs";
  EXPECT_THAT(outcome.out, HasSubstr("_spinner_[k]")) << outcome.err;
}

}  // namespace
}  // namespace ptop
