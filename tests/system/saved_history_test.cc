#include <gmock/gmock.h>

#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

std::string FoldedSplit(const std::string& flush, const std::string& parse, const std::string& render) {
  const std::string main = "split;_start;__libc_start_main_impl;__libc_start_call_main;main;";
  return main + "flush;spin " + flush + "\n" + main + "parse;spin " + parse + "\n" + main + "render;spin " +
         render + "\n";
}

void ExpectWholeInNanoseconds(std::vector<std::string> arguments, const std::string& folded) {
  arguments.insert(arguments.end(), {"--format", "folded"});
  const Outcome outcome = RunPtop(arguments);
  EXPECT_EQ(outcome.out, folded) << outcome.err;
  arguments.back() = "json";
  EXPECT_THAT(RunPtop(arguments).out, testing::ContainsRegex("\"unit\": ?\"nanoseconds\""));
}

TEST(FirstRelease, ItsPprofFileOpensWhole) {
  ExpectWholeInNanoseconds({"report", "-i", SourcePath("tests/data/version-0.1/saved.pb.gz")},
                           FoldedSplit("115577875", "924623000", "457286375"));
}

TEST(FirstRelease, ItsHistoryOpensWhole) {
  ExpectWholeInNanoseconds({"attach", "--state-dir", SourcePath("tests/data/version-0.1/state")},
                           FoldedSplit("261306500", "1793969625", "889447125"));
}

TEST(AttachToADirectory, TakesWindowsAndSaysWhatIsWrong) {
  using testing::HasSubstr;
  const auto attach = [](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"attach", "--state-dir", SourcePath("tests/data/version-0.1/state")});
    return RunPtop(arguments);
  };
  const Outcome compared =
      attach({"--since", "@1798909372", "--until", "@1798909373", "--baseline", "@1798909371", "--stdio"});
  EXPECT_EQ(compared.status, 0) << compared.err;
  EXPECT_THAT(compared.out, HasSubstr("parse"));
  EXPECT_THAT(attach({"--since", "@1000", "--until", "@2000"}).err, HasSubstr("history runs from 2027-01-0"));
  EXPECT_EQ(attach({"--socket", "socket"}).status, 2);
}

}  // namespace
}  // namespace ptop
