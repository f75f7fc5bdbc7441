#include "symbols/dwarf/debug_downloads.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "symbols/code_reader.h"
#include "tests/support/subprocess.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

class DebugDownloadsTest : public BuiltBinaryTest {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("debuginfod");
    // debuginfod listens on every interface, so it gets a network that has only loopback.
    if (unshare(CLONE_NEWNET) != 0) GTEST_SKIP() << "a private network needs root";
    listener_.Reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ifreq loopback{.ifr_ifrn = {"lo"}};
    loopback.ifr_flags = IFF_UP;
    ASSERT_EQ(ioctl(listener_.get(), SIOCSIFFLAGS, &loopback), 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    ASSERT_EQ(listen(listener_.get(), 4), 0);
    port_ = std::to_string(ntohs(address.sin_port));
    setenv("DEBUGINFOD_URLS", ("http://127.0.0.1:" + port_).c_str(), 1);
    setenv("DEBUGINFOD_CACHE_PATH", (folder_ / "cache").c_str(), 1);
    setenv("no_proxy", "*", 1);
  }
  void TearDown() override {
    unsetenv("DEBUGINFOD_URLS");
    setns(usual_network_.get(), CLONE_NEWNET);
  }

  // Takes the next request as a server would, and leaves it unanswered.
  std::string NextRequest() {
    pollfd wanted{.fd = listener_.get(), .events = POLLIN};
    if (poll(&wanted, 1, 30'000) != 1) return "";
    connection_.Reset(accept(listener_.get(), nullptr, nullptr));
    std::string request(4096, '\0');
    request.resize(std::max<ssize_t>(0, read(connection_.get(), request.data(), request.size())));
    return request;
  }

  void AnswerNotFound() {
    const std::string_view reply = "HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    send(connection_.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  UniqueFd usual_network_{open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)};
  UniqueFd listener_;
  UniqueFd connection_;
  std::string port_;
};

TEST_F(DebugDownloadsTest, IsOffWithoutAServer) {
  setenv("DEBUGINFOD_URLS", " ", 1);
  EXPECT_FALSE(DebugDownloads::FromEnvironment());
  unsetenv("DEBUGINFOD_URLS");
  EXPECT_FALSE(DebugDownloads::FromEnvironment());
}

TEST_F(DebugDownloadsTest, TakesTheHottestFirstAndStopsInMidDownload) {
  std::unique_ptr<DebugDownloads> downloads = DebugDownloads::FromEnvironment();
  downloads->Want("aaaa", "first", 1);
  EXPECT_THAT(NextRequest(), testing::HasSubstr("/buildid/aaaa/debuginfo"));
  downloads->Want("bbbb", "cold", 5);
  downloads->WantIfCached("dddd");
  downloads->Want("cccc", "hot\x1b", 1);
  downloads->Want("cccc", "hot\x1b", 9);
  downloads->Want("aaaa", "first", 100);
  AnswerNotFound();
  EXPECT_THAT(NextRequest(), testing::HasSubstr("/buildid/cccc/"));
  EXPECT_TRUE(downloads->busy());
  EXPECT_EQ(downloads->progress(), "downloading debug info for hot\\x1b (1 more to go)");
  downloads.reset();
  char byte = 0;
  EXPECT_LE(read(connection_.get(), &byte, 1), 0);
}

TEST_F(DebugDownloadsTest, FetchesADebugFileAndItsSupplement) {
  SKIP_WITHOUT_TOOL("dwz");
  Shell(
      "mkdir served; cc -O2 -g $P/chain.c -o served/full; strip served/full -o app; cp served/full twin;"
      "dwz -m served/common -M /nowhere served/full twin");
  listener_.Reset();
  const Subprocess server({"env", "-u", "DEBUGINFOD_URLS", "debuginfod", "-v", "-F", "-d", ":memory:", "-p",
                           port_, folder_ / "served"});
  const std::shared_ptr<Binary> binary = Open("app");
  std::unique_ptr<DebugDownloads> downloads;
  std::vector<DebugDownloads::Download> finished;
  // Until the server has scanned its files it has none, and the cache would remember that.
  ASSERT_TRUE(Eventually([&] {
    Shell("rm -rf cache");
    downloads = DebugDownloads::FromEnvironment();
    downloads->Want(binary->build_id(), "app", 1);
    EXPECT_TRUE(Eventually([&] { return !downloads->busy(); }));
    finished = downloads->TakeFinished();
    return finished.size() == 1 && finished[0].supplement;
  })) << server.err();
  ASSERT_TRUE(binary->AddDebugFile(finished[0].file, finished[0].supplement).ok());
  const ElfAddress middle = StartOf("served/full", "middle");
  EXPECT_EQ(binary->FunctionAt(middle).symbol, "middle");
  EXPECT_EQ(CodeReader(*binary).FramesAt(middle).at(0).symbol, "middle");

  // A binary that was closed, and is opened again, gets its file again, however small its share.
  downloads->WantIfCached(binary->build_id());
  EXPECT_TRUE(Eventually([&] { return !downloads->TakeFinished().empty(); }));
  downloads->Want(binary->build_id(), "app", 1);
  EXPECT_TRUE(Eventually([&] { return !downloads->TakeFinished().empty(); }));
}

}  // namespace
}  // namespace ptop
