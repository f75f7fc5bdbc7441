// Both ends of the daemon's socket: a request to a real server, or a reply for the client to read.
#include <sys/socket.h>

#include "base/clock.h"
#include "daemon/attach/client.h"
#include "daemon/socket/attach_server.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/reports.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

class SocketTarget : public FuzzTarget {
 public:
  SocketTarget() {
    for (int64_t minute = 0; minute < 3; ++minute) {
      const TimeRange range{kPast + minute * kMinute, kPast + (minute + 1) * kMinute};
      const PackedProfile piece = MakePiece(SeedProfile(), range, NowNanos(CLOCK_BOOTTIME));
      // The last stays unwritten.
      Require(history_->AddSlice(piece).ok() && (minute == 2 || history_->CloseInterval().ok()),
              "history takes a profile");
      feed_.BeginSlice();
      feed_.Publish(piece, {.title = "whole machine", .notes = {"a note"}});
    }
    history_->AwaitWriter();
    feed_.Close();
  }

  std::vector<std::string> Seeds() override {
    using protocol::Want;
    std::vector<std::string> seeds;
    for (const Want want : {Want::kStart, Want::kNews, Want::kWindow, Want::kLoad}) {
      const protocol::Request request{.want = want, .range = {kPast, kPast + 9 * kMinute}, .steps = 8};
      seeds.push_back(WithSwitches(0, protocol::TextOf(request)));
    }
    const auto message = [](protocol::Kind kind, std::string_view payload) {
      const protocol::Header header{kind, static_cast<uint32_t>(payload.size())};
      return std::string(protocol::TextOf(header)) + std::string(payload);
    };
    seeds.push_back(WithSwitches(
        kReply, message(protocol::Kind::kProfile, "packed") + message(protocol::Kind::kNote, "a note") +
                    message(protocol::Kind::kLoad, protocol::TextOf(0.5)) +
                    message(protocol::Kind::kStalls, protocol::TextOf(TimeRange{kPast, kPast + kMinute})) +
                    message(protocol::Kind::kSummary, protocol::TextOf(protocol::Summary()))));
    return seeds;
  }

  bool Run(std::string_view input) override {
    // A socket takes this much before anyone reads.
    input = input.substr(0, 16 << 10);
    if (TakeSwitches(input) & kReply) return ReadAsClient(input);
    Connection connection(ConnectToDaemon(socket_).value(), kPatience);
    SendAll(connection, input);
    const StatusOr<DaemonReply> reply = ReadDaemonReply(connection, socket_);
    Require(!connection.timed_out(), "the daemon answers or hangs up");
    Require(!reply.ok() || input.size() >= sizeof(protocol::Request), "only a whole request is answered");
    return reply.ok();
  }

 private:
  enum Switch { kReply = 1 };

  static constexpr int64_t kMinute = 60 * kNanosPerSecond;
  static constexpr int64_t kPast = 28'800'000 * kMinute;
  static constexpr std::chrono::seconds kPatience{60};

  static void SendAll(Connection& connection, std::string_view bytes) {
    connection.Write(bytes);
    shutdown(connection.fd(), SHUT_WR);
  }

  static bool ReadAsClient(std::string_view reply) {
    int ends[2];
    Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "a pair of sockets opens");
    Connection daemon(UniqueFd{ends[0]}, kPatience), client(UniqueFd{ends[1]}, kPatience);
    SendAll(daemon, reply);
    return ReadDaemonReply(client, "a socket").ok();
  }

  TempDir folder_;
  const std::string socket_ = folder_ / "socket";
  const Access access_{.user = geteuid()};
  std::unique_ptr<History> history_ = History::Open(folder_ / "state", {}).value();
  LiveFeed feed_;
  std::unique_ptr<UnixListener> listener_ = UnixListener::Listen(socket_, access_).value();
  AttachServer server_{listener_->fd(), access_, *history_, feed_};
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeSocketTarget() { return std::make_unique<SocketTarget>(); }

}  // namespace ptop
