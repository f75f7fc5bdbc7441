#include "daemon/socket/attach_server.h"

#include "base/clock.h"
#include "base/hash.h"

namespace ptop {
namespace {

constexpr std::chrono::seconds kAttachReplyTime(30);

}  // namespace

AttachServer::AttachServer(int listener, const Access& access, History& history, LiveFeed& feed)
    : access_(access),
      history_(history),
      feed_(feed),
      run_(HashNumber(NowNanos(CLOCK_REALTIME), getpid())),
      acceptor_(listener, [this](Connection& connection) { Serve(connection); }) {}

void AttachServer::Serve(Connection& connection) {
  using protocol::Kind;
  if (!access_.Admits(connection.fd())) {
    protocol::Send(connection, Kind::kError,
                   "profiles are only for root, the daemon's user and the group ptop; use sudo, or join that "
                   "group and log in again");
    return;
  }
  protocol::Request request;
  const std::span<char> bytes = protocol::BytesOf(request);
  if (!connection.ReadExactly(bytes.first(sizeof request.greeting))) return;
  if (request.greeting != protocol::kGreeting) {
    protocol::Send(connection, Kind::kError, "the daemon is another version of ptop; restart it");
    return;
  }
  if (!connection.ReadExactly(bytes.subspan(sizeof request.greeting))) return;
  connection.Admit();
  connection.Allow(kAttachReplyTime);
  protocol::Summary summary{.run = run_};
  if (const Status status = Answer(connection, request, summary); !status.ok()) {
    protocol::Send(connection, absl::IsNotFound(status) ? Kind::kAskAgain : Kind::kError, MessageOf(status));
    return;
  }
  const SourceState state = feed_.state();
  protocol::Send(connection, Kind::kTitle, state.title);
  if (const std::string trouble = history_.Trouble(); !trouble.empty()) {
    protocol::Send(connection, Kind::kNote, "The daemon " + trouble);
  }
  for (const Note& note : state.notes)
    protocol::Send(connection, Kind::kNote,
                   fmt::format("{1}{0}{2:.0f}{0}{3}", '\0', note.text, note.percent, note.topic));
  summary.extent = history_.Extent();
  // What was sampled under a clock that ran ahead must not stretch the timeline.
  if (const int64_t now = Moment::Now().wall; now > summary.extent.begin_epoch_nanos) {
    summary.extent.end_epoch_nanos = std::min(summary.extent.end_epoch_nanos, now);
  }
  summary.idle_percent = state.idle_percent.value_or(-1);
  protocol::Send(connection, Kind::kSummary, protocol::TextOf(summary));
}

Status AttachServer::Answer(Connection& connection, const protocol::Request& request,
                            protocol::Summary& summary) {
  const auto send = [&](protocol::Kind kind, std::string_view payload) {
    return protocol::Send(connection, kind, payload);
  };
  if (request.want == protocol::Want::kStart || request.want == protocol::Want::kNews)
    return SendNews(request, send, summary);
  // Whatever the range: after a step of the clock, the present may be anywhere in history.
  if (request.want == protocol::Want::kWindow) feed_.Freshen();
  return AnswerFromHistory(request, history_, send, summary);
}

Status AttachServer::SendNews(const protocol::Request& request, MessageSink send,
                              protocol::Summary& summary) {
  const uint64_t present = feed_.Freshen();
  const uint64_t place = request.run == run_ ? request.place : 0;
  const LiveFeed::News news =
      feed_.After(request.want == protocol::Want::kStart && present > 0 ? present - 1 : place);
  summary.place = news.place;
  summary.missed = news.missed;
  for (const PackedProfile& slice : news.slices)
    RETURN_IF_ERROR(SendProfile(slice.range, *slice.packed, send, summary));
  return OkStatus();
}

}  // namespace ptop
