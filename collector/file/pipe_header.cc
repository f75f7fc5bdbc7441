#include "collector/file/pipe_header.h"

#include <algorithm>
#include <bitset>

#include "collector/file/file_limits.h"
#include "collector/file/header_features.h"
#include "collector/file/record_stream.h"
#include "collector/file/record_types.h"
#include "collector/file/recorded_events.h"

namespace ptop {
namespace {

class PipeHeaderReader {
 public:
  explicit PipeHeaderReader(FileHeader& header) : header_(header), events_(header.events, header.swap) {}

  Status Take(const FramedRecord& record) {
    ByteReader body(record.bytes.subspan(sizeof(perf_event_header)), header_.swap);
    switch (record.type) {
      case kRecordAttr: {
        const perf_event_attr attr = ReadRecordedAttr(body.rest(), header_.swap);
        body.Take(attr.size);
        return body.ok() ? events_.Add(attr, body.rest()) : Failure("an attr is longer than its record");
      }
      case kRecordFeature: {
        const uint64_t feature = body.U64();
        if (feature >= seen_.size() || seen_[feature]) return OkStatus();
        seen_.set(feature);
        return ReadFeature(feature, body.rest(), header_);
      }
      case kRecordBuildId:
        // These are all kept, and compressed data can hold any number.
        if ((build_id_bytes_ += record.bytes.size()) > kMaxHeaderBytes)
          return Failure("its build ids pass the limit of {} MiB", kMaxHeaderBytes >> 20);
        return ReadFeature(kFeatureBuildIds, record.bytes, header_);
      case kRecordEventType:
        NameTracepoint(body);
        return OkStatus();
      case kRecordEventUpdate:
        ReadEventUpdate(body);
        return OkStatus();
      default:
        return OkStatus();
    }
  }

 private:
  void NameTracepoint(ByteReader& body) {
    const uint64_t config = body.U64();
    Rename(body.CString(), [&](const RecordedEvent& event) {
      return event.attr.type == PERF_TYPE_TRACEPOINT && event.attr.config == config;
    });
  }

  void ReadEventUpdate(ByteReader& body) {
    constexpr uint64_t kUpdateName = 2;
    if (body.U64() != kUpdateName) return;
    const uint64_t id = body.U64();
    Rename(body.CString(),
           [&](const RecordedEvent& event) { return !event.ids.empty() && event.ids[0] == id; });
  }

  template <typename Predicate>
  void Rename(std::string_view name, Predicate is_meant) {
    // Each is a search, and perf sends one for each event at most.
    if (++renames_ > 2 * kMaxRecordedEvents) return;
    const auto event = std::find_if(header_.events.begin(), header_.events.end(), is_meant);
    if (event != header_.events.end()) event->description.name = RecordedName(name);
  }

  FileHeader& header_;
  RecordedEventList events_;
  std::bitset<256> seen_;
  size_t build_id_bytes_ = 0;
  size_t renames_ = 0;
};

}  // namespace

Status ReadPipeHeader(RecordingFiles& files, FileHeader& header) {
  header.pipe_format = true;
  header.data_offset = kPipeHeaderBytes;
  PipeHeaderReader reader(header);
  RecordStream stream(files.Input(0, kPipeHeaderBytes, UINT64_MAX, false), kPipeHeaderBytes, header.swap);
  while (const std::optional<FramedRecord> record = stream.Next()) {
    if (record->type == PERF_RECORD_SAMPLE) break;
    const Status status = reader.Take(*record);
    if (!status.ok()) return files.ErrorAt(0, record->offset, status);
    if (record->type == kRecordFinishedRound && !header.events.empty()) break;
  }
  return stream.status().ok() ? OkStatus() : files.ErrorAt(0, stream.offset(), stream.status());
}

}  // namespace ptop
