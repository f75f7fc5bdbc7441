#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/paths.h"
#include "tests/support/scripted_server.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;

// Its server starts each download and never ends one.
class WaitingForDownloads : public testing::Test {
 protected:
  std::vector<std::string> Command(const std::string& longest_wait,
                                   const std::vector<std::string>& arguments) const {
    std::string urls;  // So many that a limit for each download alone would not end the wait.
    for (int i = 0; i < 500; ++i) urls += server_.url() + ' ';
    std::vector<std::string> command = {"env",
                                        "DEBUGINFOD_URLS=" + urls,
                                        "DEBUGINFOD_MAXTIME=" + longest_wait,
                                        "DEBUGINFOD_CACHE_PATH=" + folder_.path(),
                                        "no_proxy=*",
                                        PtopPath()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  }
  static bool Says(const Subprocess& ptop, const std::string& text) {
    return Eventually([&] { return ptop.err().find(text) != std::string::npos; });
  }

  const TempDir folder_;
  const std::string program_ = ProgramPath("hard/stripped");
  const ScriptedServer server_{std::string("HTTP/1.1 200 OK\r\nContent-Length: 5000000\r\n\r\nstart") +
                               ScriptedServer::kStall};
};

TEST_F(WaitingForDownloads, EndsAtTheDeadline) {
  const Outcome outcome =
      RunCommand(Command("1", {"-e", "cpu-clock", "--format", "folded", "--", program_, "1"}));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("stripped+0x"));
  EXPECT_THAT(outcome.err, HasSubstr("DEBUGINFOD_MAXTIME=SECONDS"));
}

TEST_F(WaitingForDownloads, ASecondCtrlCStillWritesALiveReport) {
  const Subprocess busy({program_, "0"});
  Subprocess ptop(Command(
      "0", {"-e", "cpu-clock", "--duration", "170", "--format", "folded", "-p", std::to_string(busy.pid())}));
  ASSERT_TRUE(Eventually([&] { return !server_.requests().empty(); }));
  kill(ptop.pid(), SIGINT);
  ASSERT_TRUE(Says(ptop, "Ctrl-C")) << ptop.err();
  kill(ptop.pid(), SIGINT);
  const Outcome outcome = ptop.Wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("stripped+0x"));
  EXPECT_THAT(outcome.err, HasSubstr("stopped downloading debug info for stripped: 0.0 of 5.0 MB"));
}

TEST_F(WaitingForDownloads, CtrlCWritesARecordingsReport) {
  SKIP_WITHOUT_TOOL("perf");
  const std::string data = folder_ / "perf.data";
  ASSERT_EQ(RunCommand({"perf", "record", "-N", "-e", "cpu-clock", "-o", data, program_, "1"}).status, 0);
  Subprocess ptop(Command("0", {"report", "-i", data, "--format", "folded"}));
  ASSERT_TRUE(Says(ptop, "Ctrl-C")) << ptop.err();
  kill(ptop.pid(), SIGINT);
  const Outcome outcome = ptop.Wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("stripped+0x"));
}

}  // namespace
}  // namespace ptop
