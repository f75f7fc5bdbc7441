#include "collector/file/file_header.h"

#include <bitset>

#include "collector/file/file_limits.h"
#include "collector/file/header_features.h"
#include "collector/file/pipe_header.h"
#include "collector/file/recorded_events.h"
#include "collector/file/recording_source.h"

namespace ptop {
namespace {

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
    RETURN_IF_ERROR(size == kPipeHeaderBytes ? ReadPipeHeader(files_, header_) : ReadSections(size));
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
    RecordedEventList events(header_.events, header_.swap);
    for (ByteReader reader(AsBytes(bytes), header_.swap); reader.rest().size() >= entry_size;) {
      const perf_event_attr attr = ReadRecordedAttr(reader.Take(entry_size - kSectionBytes), header_.swap);
      ASSIGN_OR_RETURN(const std::string ids, ReadSection(HeaderSection::Read(reader), "event ids"));
      const Status added = events.Add(attr, AsBytes(ids));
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

  RecordingFiles& files_;
  FileHeader header_;
};

}  // namespace

bool IsPerfData(Bytes start) {
  const std::string_view magic = AsText(start).substr(0, 8);
  return magic == "PERFILE2" || magic == "2ELIFREP" || magic == "PERFFILE";
}

StatusOr<FileHeader> ReadFileHeader(RecordingFiles& files) { return HeaderReader(files).Read(); }

}  // namespace ptop
