#include <fmt/format.h>
#include <gmock/gmock.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <optional>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// The daemon samples only a program that the test starts.
class DaemonCommands : public testing::Test {
 protected:
  void Start(const std::string& config = "interval = 0.2\n") {
    directory_.Write("ptop.conf", "freq = 499\n" + config);
    daemon_.emplace(DaemonCommandLine());
    ASSERT_TRUE(Logs("history is in")) << daemon_->err();
  }
  std::vector<std::string> DaemonCommandLine() const {
    return {PtopPath(),    "daemon",
            "--config",    directory_ / "ptop.conf",
            "--socket",    socket_,
            "--state-dir", directory_ / "state",
            "-p",          std::to_string(work_.pid()),
            "-v"};
  }
  Outcome Stop(int signal) {
    kill(daemon_->pid(), signal);
    return daemon_->Wait();
  }
  bool Logs(const std::string& text) {
    return Eventually([&] { return daemon_->err().find(text) != std::string::npos; });
  }
  Outcome Attach(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"attach", "--socket", socket_});
    return RunPtop(arguments, directory_.path());
  }
  // The CPU time in stacks that hold this text.
  uint64_t NanosUnder(const std::string& frames, std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--format", "folded"});
    const std::string folded = Attach(arguments).out;
    uint64_t nanos = 0;
    for (const std::string_view line : Split(folded, '\n')) {
      if (line.find(frames) != line.npos)
        nanos += ParseInteger<uint64_t>(line.substr(line.rfind(' ') + 1)).value();
    }
    return nanos;
  }
  bool Samples(const std::string& since) const {
    return Eventually([&] { return NanosUnder("main;parse;spin", {"--since", since}) > 0; });
  }
  static std::string Moment(uint64_t nanos = NowNanos(CLOCK_REALTIME)) {
    return fmt::format("@{}.{:09}", nanos / kNanosPerSecond, nanos % kNanosPerSecond);
  }

  const std::string began_ = Moment();
  TempDir directory_;
  const std::string socket_ = directory_ / "socket";
  Subprocess work_{{ProgramPath("split"), "170"}};
  std::optional<Subprocess> daemon_;
};

TEST_F(DaemonCommands, ServeEveryFormatLiveAndPast) {
  using testing::HasSubstr;
  Start();
  ASSERT_TRUE(Samples(began_));
  EXPECT_TRUE(Eventually([&] { return NanosUnder("main;parse;spin", {"--duration", "0.3"}) > 0; }));
  EXPECT_EQ(Split(Attach({"--format", "json", "-d", "0.1", "--iterations", "3"}).out, '\n').size(), 3);
  EXPECT_THAT(Attach({"--since", began_, "-s", "pid,sym"}).out,
              HasSubstr(fmt::format("{}:split", work_.pid())));
  EXPECT_THAT(Attach({"--since", began_, "--format", "html"}).out, HasSubstr("</html>"));
  EXPECT_EQ(NanosUnder("spin", {"--since", began_, "--unit", "no-such-unit"}), 0);

  const std::string end =
      Moment(NowNanos(CLOCK_REALTIME) / kNanosPerSecond * kNanosPerSecond + kNanosPerSecond);
  ASSERT_TRUE(Samples(end));
  const uint64_t total = NanosUnder("", {"--since", began_, "--until", end});
  ASSERT_EQ(Attach({"--since", began_, "--until", end, "-o", "window.pb.gz"}).status, 0);
  EXPECT_THAT(RunCommand({"go", "tool", "pprof", "-top", "-unit=ns", directory_ / "window.pb.gz"}).out,
              HasSubstr(fmt::format("of {}ns total", total)));

  const Outcome refused = Attach({"--since", began_, "-s", "tid"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("does not keep tid"));
  EXPECT_THAT(Attach({"--since", "3h", "--until", "2h"}).err, HasSubstr("history runs from"));
}

TEST_F(DaemonCommands, CompareWithAnEarlierWindow) {
  Start();
  ASSERT_TRUE(Samples(began_));
  const uint64_t earlier = NowNanos(CLOCK_REALTIME);
  ASSERT_TRUE(Samples(Moment(earlier)));
  const uint64_t later = NowNanos(CLOCK_REALTIME);
  // Once the window is as long as that first stretch, both it and its baseline hold samples.
  ASSERT_TRUE(Samples(Moment(later + (later - earlier))));
  const Outcome compared = Attach({"--since", Moment(later), "--baseline", Moment(earlier), "--stdio"});
  EXPECT_EQ(compared.status, 0) << compared.err;
  EXPECT_THAT(compared.err, testing::HasSubstr("the baseline is"));
}

TEST_F(DaemonCommands, FlushOnSigtermAndKeepClosedIntervalsOnSigkill) {
  Start("interval = 1h\n");
  ASSERT_TRUE(Samples(began_));
  const uint64_t seen = NanosUnder("", {"--since", began_});
  EXPECT_THAT(RunCommand(DaemonCommandLine()).err, testing::HasSubstr("another ptop daemon"));
  EXPECT_EQ(Stop(SIGTERM).status, 0);
  const std::string stopped = Moment();
  EXPECT_THAT(Attach({}).err, testing::HasSubstr("no ptop daemon answers"));

  Start();
  EXPECT_GE(NanosUnder("", {"--since", began_, "--until", stopped}), seen);
  ASSERT_TRUE(Samples(stopped));
  ASSERT_TRUE(Logs("ends at "));
  const std::string log = daemon_->err();
  const std::string closed = Moment(std::stoull(log.substr(log.rfind("ends at ") + 8)));
  const uint64_t before = NanosUnder("", {"--since", began_, "--until", closed});
  Stop(SIGKILL);
  Start();
  EXPECT_EQ(NanosUnder("", {"--since", began_, "--until", closed}), before);
}

TEST_F(DaemonCommands, ReloadOnlyAGoodConfig) {
  Start();
  for (const std::string bad :
       {"kepe = 7d", "keep = 7", "event = no-such-event", "[pull]\nsecret = hunter2", "[pull]\nlisten = 0"}) {
    const size_t logged = daemon_->err().size();
    directory_.Write("ptop.conf", bad);
    kill(daemon_->pid(), SIGHUP);
    EXPECT_TRUE(Eventually([&] {
      return daemon_->err().find("keeping the old", logged) != std::string::npos;
    })) << bad;
  }
  EXPECT_THAT(daemon_->err(), testing::Not(testing::HasSubstr("hunter2")));
  EXPECT_TRUE(Samples(Moment(NowNanos(CLOCK_REALTIME) + 200 * kNanosPerMilli)));

  const std::string secret = directory_.Write("secret", "hunter2\n");
  chmod(secret.c_str(), 0600);
  directory_.Write(
      "ptop.conf",
      "\xef\xbb\xbf[Daemon]\r\nEvent = task-clock\r\nmax_size = 20 MiB\r\n\r\n[pull]\r\nlisten = 0\r\n"
      "secret-file = \"" +
          secret + "\"\r\n");
  kill(daemon_->pid(), SIGHUP);
  ASSERT_TRUE(Logs("reloaded the configuration")) << daemon_->err();
  EXPECT_TRUE(Eventually([&] {
    return Attach({"--duration", "0.2", "--format", "json"}).out.find("task-clock") != std::string::npos;
  }));
  const std::string log = daemon_->err();
  const std::string url =
      "http://x:hunter2@" + std::string(Split(log.substr(log.find("http://") + 7), '\n')[0]);
  EXPECT_THAT(RunCommand({"env", "PPROF_TMPDIR=" + directory_.path(), "go", "tool", "pprof", "-top",
                          "-timeout=120", url + "?seconds=1"})
                  .out,
              testing::HasSubstr("spin"));
}

TEST_F(DaemonCommands, LeaveSysAdminToTheHelperAlone) {
  const auto has_sys_admin = [](int pid) {
    const std::string status = ReadFile(fmt::format("/proc/{}/status", pid)).value();
    return (std::stoull(status.substr(status.find("CapPrm:") + 7), nullptr, 16) >> CAP_SYS_ADMIN & 1) != 0;
  };
  if (!has_sys_admin(getpid())) GTEST_SKIP() << "there is no CAP_SYS_ADMIN to give up";
  Start();
  for (const int thread : NumberedEntries(fmt::format("/proc/{}/task", daemon_->pid())))
    EXPECT_FALSE(has_sys_admin(thread));
  int helper = 0;
  for (const int pid : NumberedEntries("/proc")) {
    const bool is_helper = ReadFile(fmt::format("/proc/{}/comm", pid)).value_or("") == "ptop-helper\n";
    if (is_helper && getpgid(pid) == daemon_->pid()) helper = pid;
  }
  ASSERT_NE(helper, 0);
  EXPECT_TRUE(has_sys_admin(helper));
  kill(helper, SIGKILL);
  EXPECT_EQ(daemon_->Wait().status, 1);
}

TEST_F(DaemonCommands, KeepOffCpuTime) {
  const Subprocess napper({"sh", "-c", "while :; do sleep 0.1; done"});
  daemon_.emplace(std::vector<std::string>{PtopPath(), "daemon", "--config", "/dev/null", "--socket", socket_,
                                           "--state-dir", directory_ / "state", "--off-cpu", "-p",
                                           std::to_string(napper.pid())});
  EXPECT_TRUE(Eventually([&] { return NanosUnder("nanosleep", {"--since", began_}) > 0; })) << daemon_->err();
}

TEST_F(DaemonCommands, StopWithoutWaitingForADownload) {
  // A server that takes connections and never answers.
  const UniqueFd server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  if (bind(server.get(), reinterpret_cast<sockaddr*>(&address), size) != 0)
    GTEST_SKIP() << "there is no loopback";
  ASSERT_EQ(getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  ASSERT_EQ(listen(server.get(), 4), 0);
  SKIP_WITHOUT_TOOL("debuginfod-find");

  const Subprocess stripped({ProgramPath("hard/stripped"), "170"});
  daemon_.emplace(std::vector<std::string>{
      "env", fmt::format("DEBUGINFOD_URLS=http://127.0.0.1:{}", ntohs(address.sin_port)),
      "DEBUGINFOD_CACHE_PATH=" + directory_ / "cache", "no_proxy=*", PtopPath(), "daemon", "--config",
      "/dev/null", "--socket", socket_, "--state-dir", directory_ / "state", "-p",
      std::to_string(stripped.pid())});
  pollfd asked{.fd = server.get(), .events = POLLIN};
  ASSERT_TRUE(Eventually([&] { return poll(&asked, 1, 0) == 1; })) << daemon_->err();
  const Outcome stopped = Stop(SIGTERM);
  EXPECT_EQ(stopped.status, 0);
  EXPECT_THAT(stopped.err, testing::Not(testing::HasSubstr("waiting for debug files")));
}

TEST_F(DaemonCommands, TakeTheirSocketFromSystemdAndReportToIt) {
  SKIP_WITHOUT_TOOL("systemd-socket-activate");
  const UniqueFd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  (directory_ / "notify").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  std::string heard;
  const auto hears = [&](const std::string& state) {
    return Eventually([&] {
      for (std::array<char, 1024> text{}; recv(manager.get(), text.data(), text.size() - 1, 0) > 0; text = {})
        heard += text.data();
      return heard.find(state) != std::string::npos;
    });
  };

  daemon_.emplace(
      std::vector<std::string>{
          "systemd-socket-activate", "-l", socket_, "-E", "NOTIFY_SOCKET=" + directory_ / "notify", "sh",
          "-c",
          fmt::format("JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec '{}' daemon --config /dev/null "
                      "--socket unused --state-dir state -p {}",
                      PtopPath(), work_.pid())},
      directory_.path());
  ASSERT_TRUE(Samples(began_)) << daemon_->err();
  for (const char* state : {"READY=1", "WATCHDOG=1", "STATUS=Sampling pid"})
    EXPECT_TRUE(hears(state)) << state;
  kill(daemon_->pid(), SIGTERM);
  EXPECT_TRUE(hears("STOPPING=1"));
  EXPECT_THAT(daemon_->Wait().err, testing::HasSubstr("\n<6>sampling pid"));
}

TEST_F(DaemonCommands, RunWithoutPrivilege) {
  if (geteuid() != 0 || std::stoi(ReadFile("/proc/sys/kernel/perf_event_paranoid").value()) > 2) {
    GTEST_SKIP() << "it needs root, and a kernel that lets users sample their own programs";
  }
  chmod(directory_.path().c_str(), 0777);
  ASSERT_EQ(RunCommand({"cp", PtopPath(), ProgramPath("split"), directory_.path()}).status, 0);
  daemon_.emplace(
      std::vector<std::string>{
          "setpriv", "--reuid=61000", "--regid=61000", "--clear-groups", "sh", "-c",
          "./split 170 & exec ./ptop daemon --config /dev/null --state-dir state --socket socket -p $!"},
      directory_.path());
  EXPECT_TRUE(Samples(began_)) << daemon_->err();
}

TEST(DaemonUnit, IsHardened) {
  SKIP_WITHOUT_TOOL("systemd-analyze");
  const Outcome outcome = RunCommand({"systemd-analyze", "security", "--offline=true", "--threshold=25",
                                      SourcePath("packaging/ptop.service")});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

}  // namespace
}  // namespace ptop
