#include "daemon/attach/client.h"

#include <cstring>

#include "base/safe_text.h"
#include "base/text.h"
#include "daemon/history/read_only_history.h"
#include "daemon/socket/answer.h"
#include "daemon/socket/unix_socket.h"

namespace ptop {
namespace {

// Enough for a daemon that systemd starts on demand. A running view freezes while it waits, so later requests
// get less time.
constexpr std::chrono::seconds kFirstAnswerTime(20);
constexpr std::chrono::seconds kViewAnswerTime(4);
constexpr size_t kMaxReplyBytes = size_t{512} << 20;
constexpr size_t kBytesPerMessage = 64;  // What keeping even an empty one costs.

std::vector<std::optional<double>> LoadsFrom(std::string_view bytes) {
  std::vector<std::optional<double>> loads(bytes.size() / sizeof(double));
  for (size_t i = 0; i < loads.size(); ++i) {
    double load = 0;
    std::memcpy(&load, bytes.data() + i * sizeof load, sizeof load);
    if (load >= 0) loads[i] = load;
  }
  return loads;
}

std::vector<TimeRange> StallsFrom(std::string_view bytes) {
  std::vector<TimeRange> stalls(bytes.size() / sizeof(TimeRange));
  for (size_t i = 0; i < stalls.size(); ++i)
    bytes.copy(protocol::BytesOf(stalls[i]).data(), sizeof(TimeRange), i * sizeof(TimeRange));
  std::erase_if(stalls, [](TimeRange stall) {
    return stall.begin_epoch_nanos < 0 || stall.end_epoch_nanos < stall.begin_epoch_nanos;
  });
  return stalls;
}

Note NoteFrom(std::string_view payload) {
  const std::vector<std::string_view> parts = Split(payload, '\0');
  const std::optional<int> percent = parts.size() == 3 ? ParseInteger<int>(parts[1]) : std::nullopt;
  return percent ? Note(SafeText(parts[0]), *percent, std::string(parts[2])) : Note(SafeText(payload));
}

// Of the messages that do not end an answer.
void AddToReply(protocol::Kind kind, std::string payload, DaemonReply& reply) {
  using protocol::Kind;
  if (kind == Kind::kTitle) reply.title = SafeText(payload);
  if (kind == Kind::kNote) reply.notes.push_back(NoteFrom(payload));
  if (kind == Kind::kLoad) reply.loads = LoadsFrom(payload);
  if (kind == Kind::kStalls) reply.stalls = StallsFrom(payload);
  if (kind == Kind::kProfile) reply.profiles.push_back(std::move(payload));
}

StatusOr<DaemonReply> ReplyFrom(ReadOnlyHistory& history, const protocol::Request& request) {
  RETURN_IF_ERROR(history.Open());
  DaemonReply reply{.summary = {.extent = history.Extent()}};
  const auto keep = [&](protocol::Kind kind, std::string_view payload) {
    AddToReply(kind, std::string(payload), reply);
    return true;
  };
  RETURN_IF_ERROR(AnswerFromHistory(request, history, keep, reply.summary));
  return reply;
}

std::string_view StateDirectoryRemedy(const Status& status) {
  if (absl::IsPermissionDenied(status)) return "; use sudo";
  if (absl::IsNotFound(status)) return "; give a daemon's state directory, such as a copy of /var/lib/ptop";
  return absl::IsDataLoss(status) ? "; copy history.db and history.db-wal again, both at one moment" : "";
}

}  // namespace

StatusOr<DaemonReply> ReadDaemonReply(Connection& connection, const std::string& path) {
  using protocol::Kind;
  DaemonReply reply;
  const Status garbled = Failure("what answers at {} is not this version of ptop; check --socket", path);
  for (size_t total = 0;;) {
    protocol::Header header;
    std::string payload;
    if (!connection.ReadExactly(protocol::BytesOf(header))) break;
    total += kBytesPerMessage + header.size;
    if (header.kind > Kind::kStalls || header.size > protocol::kMaxMessageBytes || total > kMaxReplyBytes)
      return garbled;
    payload.resize(header.size);
    if (!connection.ReadExactly(payload)) break;
    switch (header.kind) {
      case Kind::kSummary:
        if (payload.size() != sizeof reply.summary) return garbled;
        payload.copy(protocol::BytesOf(reply.summary).data(), payload.size());
        return reply;
      case Kind::kError:
        return Failure("{}", SafeText(payload));
      case Kind::kAskAgain:
        return absl::AbortedError(SafeText(payload));
      default:
        AddToReply(header.kind, std::move(payload), reply);
    }
  }
  if (connection.timed_out())
    return absl::UnavailableError(fmt::format("the daemon at {} does not answer", path));
  return absl::AbortedError(fmt::format("the daemon at {} hung up", path));
}

StatusOr<DaemonReply> AskDaemon(const std::string& socket_path, const protocol::Request& request) {
  const bool for_view = request.want == protocol::Want::kNews || request.want == protocol::Want::kLoad;
  for (int tries_left = 2;; --tries_left) {
    ASSIGN_OR_RETURN(UniqueFd fd, ConnectToDaemon(socket_path));
    Connection connection(std::move(fd), for_view ? kViewAnswerTime : kFirstAnswerTime);
    connection.Write(
        protocol::TextOf(request));  // A refusal may have come already, and says more than EPIPE.
    StatusOr<DaemonReply> reply = ReadDaemonReply(connection, socket_path);
    if (!absl::IsAborted(reply.status())) return reply;
    if (tries_left == 0) return absl::UnavailableError(reply.status().message());
  }
}

StatusOr<DaemonReply> AskStateDirectory(const std::string& path, const protocol::Request& request) {
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries; ++tries) {
    ReadOnlyHistory history(path);
    StatusOr<DaemonReply> reply = ReplyFrom(history, request);
    if (history.Outdated()) continue;
    if (reply.ok()) return reply;
    return Failure("cannot read the history in {}: {}{}", path, SafeText(MessageOf(reply.status())),
                   StateDirectoryRemedy(reply.status()));
  }
  return Failure("a daemon keeps writing to {}; attach to it, without --state-dir", path);
}

}  // namespace ptop
