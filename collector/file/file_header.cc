#include "collector/file/file_header.h"

#include <algorithm>
#include <bit>
#include <bitset>

#include "base/safe_text.h"
#include "collector/file/file_limits.h"
#include "collector/file/header_features.h"
#include "collector/file/record_stream.h"
#include "collector/file/record_types.h"
#include "collector/file/recorded_events.h"
#include "collector/file/recording_source.h"

namespace ptop {
namespace {

constexpr size_t kPipeHeaderBytes = 16;
constexpr size_t kFeaturelessHeaderBytes = 72;
constexpr size_t kFileHeaderBytes = 104;
constexpr size_t kSectionBytes = 16;

struct HeaderSection {
  uint64_t offset = 0;
  uint64_t size = 0;

  static HeaderSection Read(ByteReader& reader) { return {reader.U64(), reader.U64()}; }
  bool FitsIn(uint64_t file_size) const { return offset <= file_size && size <= file_size - offset; }
};

using FeatureSet = std::bitset<256>;

template <typename Word>
FeatureSet ReadFeatureWords(ByteReader reader) {
  FeatureSet features;
  for (size_t bit = 0; bit < features.size(); bit += 8 * sizeof(Word)) {
    features |= FeatureSet(reader.Read<Word>()) << bit;
  }
  return features;
}

// The bitmap is made of the writer's longs, whose size the file does not state. It always has a host name.
FeatureSet ReadFeatureSet(const ByteReader& reader) {
  const FeatureSet wide = ReadFeatureWords<uint64_t>(reader);
  const FeatureSet narrow = ReadFeatureWords<uint32_t>(reader);
  return !wide[kFeatureHostName] && narrow[kFeatureHostName] ? narrow : wide;
}

class HeaderReader {
 public:
  explicit HeaderReader(RecordingFiles& files) : files_(files) {}

  StatusOr<FileHeader> Read() {
    ASSIGN_OR_RETURN(const uint64_t size, ReadMagicAndSize());
    RETURN_IF_ERROR(size == kPipeHeaderBytes ? ReadLeadingRecords() : ReadSections(size));
    if (header_.events.empty()) return Damaged(header_.data_offset, "it describes no events");
    DescribeRecordedEvents(header_.events);
    if (header_.directory_format) RETURN_IF_ERROR(files_.AddSiblings());
    return std::move(header_);
  }

 private:
  Status Damaged(uint64_t offset, std::string_view reason) const {
    return files_.ErrorAt(0, offset, Failure("{}; record it or copy it again", reason));
  }

  StatusOr<uint64_t> ReadMagicAndSize() {
    ASSIGN_OR_RETURN(const std::string start, files_.ReadRange(0, kPipeHeaderBytes));
    if (start.empty()) return Damaged(0, "it is empty");
    if (!IsPerfData(AsBytes(start))) return files_.ErrorAt(0, 0, Failure("it is not a perf.data file"));
    if (start.size() < kPipeHeaderBytes) return Damaged(start.size(), "it ends inside its header");
    const uint64_t size = ByteReader(AsBytes(start).subspan(8)).U64();
    // The first magic is the same in either byte order, but a header's size is always small.
    header_.swap = size > ByteSwap(size);
    header_.version = start.starts_with("PERFFILE") ? 1 : 2;
    return header_.swap ? ByteSwap(size) : size;
  }

  StatusOr<std::string> ReadSection(HeaderSection section, std::string_view what) {
    if (!section.FitsIn(files_.size()))
      return Damaged(section.offset, fmt::format("it ends before its {}", what));
    if (section.size > kMaxHeaderBytes) {
      return Damaged(section.offset,
                     fmt::format("its {} pass the limit of {} MiB", what, kMaxHeaderBytes >> 20));
    }
    return files_.ReadRange(section.offset, section.size);
  }

  Status AddEvent(const perf_event_attr& attr, Bytes ids) {
    id_count_ += ids.size() / sizeof(uint64_t);
    if (header_.events.size() == kMaxRecordedEvents || id_count_ > kMaxRecordedIds) {
      return Failure("it passes the limit of {} events or {} ids", kMaxRecordedEvents, kMaxRecordedIds);
    }
    RecordedEvent event{.attr = attr, .ids = std::vector<uint64_t>(ids.size() / sizeof(uint64_t))};
    ByteReader reader(ids, header_.swap);
    for (uint64_t& id : event.ids) id = reader.U64();
    header_.events.push_back(std::move(event));
    return OkStatus();
  }

  Status ReadSections(uint64_t size) {
    if (size < kFeaturelessHeaderBytes || size > 4096) return Damaged(8, "its header has an impossible size");
    RETURN_IF_ERROR(files_.MakeSeekable());
    ASSIGN_OR_RETURN(const std::string bytes, ReadSection({0, size}, "header's end"));
    ByteReader reader(AsBytes(bytes).subspan(kPipeHeaderBytes), header_.swap);
    const uint64_t attr_size = reader.U64();
    RETURN_IF_ERROR(ReadAttrs(HeaderSection::Read(reader), attr_size));
    const HeaderSection data = HeaderSection::Read(reader);
    reader.Take(kSectionBytes);
    const FeatureSet features = size >= kFileHeaderBytes ? ReadFeatureSet(reader) : FeatureSet();
    if (data.offset < size) return Damaged(40, "its data would start inside its header");
    header_.data_offset = data.offset;
    header_.directory_format = features[kFeatureDirectory];
    if (data.size == 0) {
      header_.state = FileHeader::State::kUnfinished;
      return OkStatus();
    }
    header_.data_size = data.size;
    if (data.FitsIn(files_.size())) return ReadFeatures(features, data.offset + data.size);
    header_.state = FileHeader::State::kCut;
    return OkStatus();
  }

  Status ReadAttrs(HeaderSection section, uint64_t entry_size) {
    if (entry_size < PERF_ATTR_SIZE_VER0 + kSectionBytes)
      return Damaged(16, "its attrs have an impossible size");
    ASSIGN_OR_RETURN(const std::string bytes, ReadSection(section, "event attrs"));
    for (ByteReader reader(AsBytes(bytes), header_.swap); reader.rest().size() >= entry_size;) {
      const perf_event_attr attr = ReadRecordedAttr(reader.Take(entry_size - kSectionBytes), header_.swap);
      ASSIGN_OR_RETURN(const std::string ids, ReadSection(HeaderSection::Read(reader), "event ids"));
      const Status added = AddEvent(attr, AsBytes(ids));
      if (!added.ok()) return files_.ErrorAt(0, section.offset, added);
    }
    return OkStatus();
  }

  Status ReadFeatures(const FeatureSet& features, uint64_t offset) {
    ASSIGN_OR_RETURN(const std::string table, files_.ReadRange(offset, features.count() * kSectionBytes));
    ByteReader reader(AsBytes(table), header_.swap);
    for (size_t feature = 0; feature < features.size(); ++feature) {
      if (!features[feature]) continue;
      const HeaderSection section = HeaderSection::Read(reader);
      if (!reader.ok() || !section.FitsIn(files_.size())) {
        header_.state = FileHeader::State::kCut;
      } else if (IsFeatureUsed(feature)) {
        ASSIGN_OR_RETURN(const std::string bytes, ReadSection(section, "header features"));
        const Status status = ReadFeature(feature, AsBytes(bytes), header_);
        if (!status.ok()) return Damaged(section.offset, MessageOf(status));
      }
    }
    return OkStatus();
  }

  // A pipe's header is among the records before its first sample.
  Status ReadLeadingRecords() {
    header_.pipe_format = true;
    header_.data_offset = kPipeHeaderBytes;
    RecordStream stream(files_.Input(0, kPipeHeaderBytes, UINT64_MAX, false), kPipeHeaderBytes, header_.swap);
    while (const std::optional<FramedRecord> record = stream.Next()) {
      if (record->type == PERF_RECORD_SAMPLE) break;
      const Status status = ReadLeadingRecord(*record);
      if (!status.ok()) return files_.ErrorAt(0, record->offset, status);
      if (record->type == kRecordFinishedRound && !header_.events.empty()) break;
    }
    return stream.status().ok() ? OkStatus() : files_.ErrorAt(0, stream.offset(), stream.status());
  }

  Status ReadLeadingRecord(const FramedRecord& record) {
    ByteReader body(record.bytes.subspan(sizeof(perf_event_header)), header_.swap);
    switch (record.type) {
      case kRecordAttr: {
        const perf_event_attr attr = ReadRecordedAttr(body.rest(), header_.swap);
        body.Take(attr.size);
        return body.ok() ? AddEvent(attr, body.rest()) : Failure("an attr is longer than its record");
      }
      case kRecordFeature: {
        const uint64_t feature = body.U64();
        if (feature >= seen_.size() || seen_[feature]) return OkStatus();
        seen_.set(feature);
        return ReadFeature(feature, body.rest(), header_);
      }
      case kRecordBuildId:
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
    if (event != header_.events.end()) event->description.name = SafeText(name.substr(0, kMaxEventNameBytes));
  }

  RecordingFiles& files_;
  FileHeader header_;
  uint64_t id_count_ = 0;
  FeatureSet seen_;
  size_t renames_ = 0;
};

}  // namespace

bool IsPerfData(Bytes start) {
  const std::string_view magic = AsText(start).substr(0, 8);
  return magic == "PERFILE2" || magic == "2ELIFREP" || magic == "PERFFILE";
}

StatusOr<FileHeader> ReadFileHeader(RecordingFiles& files) { return HeaderReader(files).Read(); }

std::string DescribeHeader(const FileHeader& header) {
  std::string text = "# ========\n";
  const auto add = [&](std::string_view name, const std::string& value) {
    text += fmt::format("# {} : {}\n", name, SafeText(value));
  };
  const bool big_endian = header.swap == (std::endian::native == std::endian::little);
  add("format", fmt::format("{} {}, {}-endian", header.pipe_format ? "pipe" : "file", header.version,
                            big_endian ? "big" : "little"));
  if (header.data_size != UINT64_MAX) {
    add("data offset", std::to_string(header.data_offset));
    add("data size", std::to_string(header.data_size));
  }
  for (const auto& [name, value] : header.facts) add(name, value);
  std::map<int, std::string> groups;
  for (const RecordedEvent& event : header.events) {
    const EventDescription& description = event.description;
    add("event", fmt::format("name = {}, {}", description.name, DescribeAttr(event.attr)));
    if (description.group < 0) continue;
    std::string& group = groups[description.group];
    group += (group.empty() ? description.group_name + "{" : ",") + description.name;
  }
  for (const auto& [leader, group] : groups) add("group", group + "}");
  for (const auto& [path, id] : header.build_ids) add("build id", fmt::format("{} {}", id, path));
  return text + "# ========\n#\n";
}

}  // namespace ptop
