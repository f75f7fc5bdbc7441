// Each note names the reason that was counted.
#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "collector/proc/sample_clock.h"
#include "symbols/binary.h"
#include "tests/collector/resolve/resolver_rig.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;
using testing::Not;

// The notes and stacks of samples in `app`, which `make` makes from `full`. `meanwhile` runs once it is
// mapped.
std::string AdviceAbout(const std::string& make, const std::string& meanwhile = "true") {
  const TempDir folder;
  const std::string prepare = "cp " + ProgramPath("chain") + " full; " + make + "; touch -d 2001-01-01 app";
  EXPECT_EQ(RunShell(prepare, folder.path()).status, 0);
  const std::shared_ptr<Binary> full = *Binary::Open(*TargetFile::Open(nullptr, folder / "full"), {});
  const Subprocess process({"sleep", "60"});
  const int pid = process.pid();
  const std::string path = folder / "app";
  ResolverRig rig({}, {.live = true});
  rig->OnMmap({.pid = pid, .tid = pid, .time = SampleClockNanos(), .length = 1 << 20, .path = path});
  EXPECT_EQ(RunShell(meanwhile, folder.path()).status, 0);
  const RuntimeAddress spin{full->AddressOfSymbol("spin").value_or(ElfAddress()).value};
  for (int sample = 0; sample < 20; ++sample)
    rig->OnSample({.cpu_mode = PERF_RECORD_MISC_USER, .ip = spin, .pid = pid, .tid = pid});
  std::string said = rig.Stacks().begin()->first;
  for (const Note& note : rig->remarks().notes) said += "\n" + note.text;
  return said;
}

TEST(Advice, AnOverwrittenFileIsNotCalledStrippedAndRenamingCuresIt) {
  EXPECT_THAT(
      AdviceAbout("cp full app", "cat full > app"),
      testing::AllOf(HasSubstr("app was overwritten in place"), HasSubstr("mv"), Not(HasSubstr("stripped"))));
  EXPECT_THAT(AdviceAbout("cp full app", "cp full new; mv new app"), testing::EndsWith(";spin"));
}

TEST(Advice, AsksForDebugFilesOnlyWhereTheyCouldCome) {
  SKIP_WITHOUT_TOOL("strip");
  unsetenv("DEBUGINFOD_URLS");
  EXPECT_THAT(AdviceAbout("strip full -o app"),
              testing::AllOf(HasSubstr("is stripped"), HasSubstr("DEBUGINFOD_URLS")));
  EXPECT_THAT(AdviceAbout("strip -R .note.gnu.build-id full -o app"), Not(HasSubstr("DEBUGINFOD_URLS")));
  EXPECT_THAT(AdviceAbout("strip -g -N spin full -o app"), HasSubstr("app lacks some of its symbols"));
}

}  // namespace
}  // namespace ptop
