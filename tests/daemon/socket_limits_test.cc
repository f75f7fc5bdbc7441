#include <gmock/gmock.h>
#include <sys/socket.h>

#include "daemon/attach/client.h"
#include "daemon/socket/attach_server.h"
#include "formats/pprof.h"
#include "tests/daemon/fixtures.h"
#include "tests/support/compressed_records.h"
#include "tests/support/cost_cap.h"

namespace ptop {
namespace {

constexpr std::chrono::seconds kSocketLimitsPatience(150);

TEST(SocketLimits, TheDaemonReadsOneRequestOfAFixedSizeHoweverMuchIsSent) {
  const TempDir folder;
  const Access access{.user = geteuid()};
  const std::unique_ptr<History> history = History::Open(folder / "state", {}).value();
  const std::unique_ptr<UnixListener> listener = UnixListener::Listen(folder / "socket", access).value();
  LiveFeed feed;
  const AttachServer server(listener->fd(), access, *history, feed);
  const protocol::Request request{.want = protocol::Want::kLoad, .range = kAllTime, .steps = UINT64_MAX};
  const std::string flood = Repeated(std::string(protocol::TextOf(request)), 1 << 19);

  const CostCap cap(32);
  Connection connection(ConnectToDaemon(folder / "socket").value(), kSocketLimitsPatience);
  EXPECT_FALSE(connection.Write(flood));
  EXPECT_THAT(MessageOf(ReadDaemonReply(connection, "").status()), testing::HasSubstr("at most 4096 steps"));
}

// What a client says of a peer that sends one message again and again.
std::string ErrorOfEndlessReply(protocol::Header header) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  Connection peer(UniqueFd{ends[0]}, kSocketLimitsPatience), client(UniqueFd{ends[1]}, kSocketLimitsPatience);
  std::thread writer([&] {
    const std::string message = std::string(protocol::TextOf(header)) + std::string(1 << 20, '\xff');
    while (peer.Write(message)) {
    }
  });
  const Status status = ReadDaemonReply(client, "there").status();
  client.Abort();
  writer.join();
  return MessageOf(status);
}

TEST(SocketLimits, TheClientRefusesAHugeMessageAndAnEndlessReply) {
  SKIP_LARGE_INPUT_IN_GUEST();
  const CostCap cap(640);
  const auto is_refusal = testing::HasSubstr("is not this version of ptop");
  EXPECT_THAT(ErrorOfEndlessReply({protocol::Kind::kProfile, UINT32_MAX}), is_refusal);
  EXPECT_THAT(ErrorOfEndlessReply({protocol::Kind::kProfile, 1 << 20}), is_refusal);
}

TEST(SocketLimits, APackedProfileIsOneLayerOfBoundedSize) {
  const std::string plain = EncodePprof(TestProfile({{"main"}}));
  const std::string bomb = Repeated(ZstdFrameOf(std::string(1 << 20, '\0')), 4096);
  // The start of a frame that claims a terabyte.
  const std::string claim =
      ByteWriter(false).U32(ZSTD_MAGICNUMBER).Number(0xe0, 1).U64(uint64_t{1} << 40).bytes();
  const CostCap cap(32);
  EXPECT_TRUE(UnpackProfile(ZstdFrameOf(plain)).ok());
  for (const std::string& packed : {ZstdFrameOf(Gzip(plain)), bomb, claim})
    EXPECT_TRUE(absl::IsDataLoss(UnpackProfile(packed).status()));
}

}  // namespace
}  // namespace ptop
