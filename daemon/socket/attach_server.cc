#include "daemon/socket/attach_server.h"

#include "base/clock.h"
#include "base/hash.h"
#include "daemon/time_range.h"

namespace ptop {
namespace {

constexpr std::chrono::seconds kAttachReplyTime(30);

Status SendProfile(Connection& connection, TimeRange range, std::string_view packed,
                   protocol::Summary& summary) {
  summary.covered = Hull(summary.covered, range);
  return protocol::Send(connection, protocol::Kind::kProfile, packed) ? OkStatus()
                                                                      : Failure("the client is gone");
}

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
  for (const Note& note : state.notes) protocol::Send(connection, Kind::kNote, note.text);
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
  if (request.range.begin_epoch_nanos < 0 ||
      request.range.end_epoch_nanos < request.range.begin_epoch_nanos) {
    return Failure("the window must begin after 1970, and before its end");
  }
  switch (request.want) {
    case protocol::Want::kStart:
    case protocol::Want::kNews:
      return SendNews(connection, request, summary);
    case protocol::Want::kWindow:
      return SendWindow(connection, request.range, summary);
    case protocol::Want::kLoad:
      return SendLoad(connection, request);
  }
  return Failure("the daemon does not know that request");
}

Status AttachServer::SendNews(Connection& connection, const protocol::Request& request,
                              protocol::Summary& summary) {
  const uint64_t present = feed_.Freshen();
  const uint64_t place = request.run == run_ ? request.place : 0;
  const LiveFeed::News news =
      feed_.After(request.want == protocol::Want::kStart && present > 0 ? present - 1 : place);
  summary.place = news.place;
  summary.missed = news.missed;
  for (const PackedProfile& slice : news.slices)
    RETURN_IF_ERROR(SendProfile(connection, slice.range, *slice.packed, summary));
  return OkStatus();
}

Status AttachServer::SendWindow(Connection& connection, TimeRange range, protocol::Summary& summary) {
  // Whatever the range: after a step of the clock, the present may be anywhere in history.
  feed_.Freshen();
  const StatusOr<History::Window> window = history_.Cover(range);
  if (!window.ok()) return Failure("the daemon cannot read its history: {}", MessageOf(window.status()));
  for (const StoredProfile& span : window->stored) {
    ASSIGN_OR_RETURN(const std::string packed, history_.ProfileOf(span));
    RETURN_IF_ERROR(SendProfile(connection, span.range, packed, summary));
  }
  for (const PackedProfile& piece : window->unwritten) {
    RETURN_IF_ERROR(SendProfile(connection, piece.range, *piece.packed, summary));
  }
  return OkStatus();
}

Status AttachServer::SendLoad(Connection& connection, const protocol::Request& request) {
  if (request.steps > protocol::kMaxSteps)
    return Failure("a timeline has at most {} steps", protocol::kMaxSteps);
  ASSIGN_OR_RETURN(const std::vector<std::optional<double>> loads,
                   history_.Load(request.range, request.steps));
  std::string numbers;
  for (const std::optional<double>& load : loads) numbers += protocol::TextOf(load.value_or(-1));
  protocol::Send(connection, protocol::Kind::kLoad, numbers);
  return OkStatus();
}

}  // namespace ptop
