#include "daemon/socket/answer.h"

#include <algorithm>
#include <utility>

#include "base/time_range.h"

namespace ptop {
namespace {

Status SendWindow(TimeRange range, HistoryReader& history, MessageSink send, protocol::Summary& summary) {
  const StatusOr<HistoryReader::Window> window = history.Cover(range);
  if (!window.ok()) return Failure("history cannot be read: {}", MessageOf(window.status()));
  for (const StoredProfile& span : window->stored) {
    StatusOr<std::string> packed = history.ProfileOf(span);
    // The client counts what it cannot unpack, and shows the rest.
    if (absl::IsDataLoss(packed.status())) packed = "damaged";
    RETURN_IF_ERROR(packed.ok() ? SendProfile(span.range, *packed, send, summary) : packed.status());
  }
  for (const PackedProfile& piece : window->unwritten)
    RETURN_IF_ERROR(SendProfile(piece.range, *piece.packed, send, summary));
  return OkStatus();
}

// Intervals that are less than a step apart are joined, which bounds the message.
Status SendStalls(const protocol::Request& request, HistoryReader& history, MessageSink send) {
  ASSIGN_OR_RETURN(std::vector<TimeRange> intervals, history.StalledIntervals(request.range));
  if (intervals.empty() || request.steps == 0) return OkStatus();
  std::sort(intervals.begin(), intervals.end(),
            [](TimeRange a, TimeRange b) { return a.begin_epoch_nanos < b.begin_epoch_nanos; });
  const int64_t step = NanosIn(request.range) / static_cast<int64_t>(request.steps);
  std::string stretches;
  TimeRange stretch = intervals.front();
  for (const TimeRange interval : intervals) {
    if (NanosIn({stretch.end_epoch_nanos, interval.begin_epoch_nanos}) > step)
      stretches += protocol::TextOf(std::exchange(stretch, interval));
    stretch = Hull(stretch, interval);
  }
  stretches += protocol::TextOf(stretch);
  send(protocol::Kind::kStalls, stretches);
  return OkStatus();
}

Status SendLoad(const protocol::Request& request, HistoryReader& history, MessageSink send) {
  if (request.steps > protocol::kMaxSteps)
    return Failure("a timeline has at most {} steps", protocol::kMaxSteps);
  ASSIGN_OR_RETURN(const std::vector<std::optional<double>> loads,
                   history.Load(request.range, request.steps));
  std::string numbers;
  for (const std::optional<double>& load : loads) numbers += protocol::TextOf(load.value_or(-1));
  send(protocol::Kind::kLoad, numbers);
  return SendStalls(request, history, send);
}

}  // namespace

Status SendProfile(TimeRange range, std::string_view packed, MessageSink send, protocol::Summary& summary) {
  summary.covered = Hull(summary.covered, range);
  return send(protocol::Kind::kProfile, packed) ? OkStatus() : Failure("the client is gone");
}

Status AnswerFromHistory(const protocol::Request& request, HistoryReader& history, MessageSink send,
                         protocol::Summary& summary) {
  if (request.range.begin_epoch_nanos < 0 ||
      request.range.end_epoch_nanos < request.range.begin_epoch_nanos) {
    return Failure("the window must begin after 1970, and before its end");
  }
  if (request.want == protocol::Want::kWindow) return SendWindow(request.range, history, send, summary);
  if (request.want == protocol::Want::kLoad) return SendLoad(request, history, send);
  return Failure("history has no answer to that request");
}

}  // namespace ptop
