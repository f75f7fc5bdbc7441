#include "collector/file/record_dump.h"

#include <map>

#include "base/log.h"
#include "collector/file/record_text.h"
#include "collector/file/record_types.h"
#include "collector/file/record_walk.h"
#include "collector/records/record_decoder.h"

namespace ptop {
namespace {

class RecordCounter : public RecordSink {
 public:
  explicit RecordCounter(const FileHeader& header)
      : header_(header),
        decoder_(header.events, header.swap),
        samples_(header.events.size()),
        lost_(samples_) {}

  Status Count(Bytes record) {
    // Damaged data could otherwise make a line for each of four billion types.
    constexpr uint32_t kHighestListedType = 0xffff;
    ++total_;
    ++by_type_[std::min(HeaderOf(record, header_.swap).type, kHighestListedType)];
    return decoder_.Decode(record, *this);
  }

  void OnSample(const SampleRecord& sample) override { ++samples_[sample.event]; }
  void OnLost(size_t event, uint64_t count) override { lost_[event] += count; }

  std::string Text() const {
    std::string text = "\nAggregated stats:\n" + Line("TOTAL", total_) + "\n";
    for (const auto& [type, count] : by_type_) {
      text += fmt::format("{}  ({:4.1f}%)\n", Line(RecordTypeName(type), count), 100.0 * count / total_);
    }
    for (size_t event = 0; event < samples_.size(); ++event) {
      if (samples_[event] == 0 && lost_[event] == 0) continue;
      text += fmt::format("{} stats:\n{}\n", header_.events[event].description.name,
                          Line("SAMPLE", samples_[event]));
      if (lost_[event] != 0) text += Line("LOST_SAMPLES", lost_[event]) + "\n";
    }
    return text;
  }

 private:
  static std::string Line(std::string_view name, uint64_t count) {
    return fmt::format("{:>16} events: {:>10}", name, count);
  }

  const FileHeader& header_;
  RecordDecoder decoder_;
  uint64_t total_ = 0;
  std::map<uint32_t, uint64_t> by_type_;
  std::vector<uint64_t> samples_, lost_;
};

Status WalkAndWarn(RecordingFiles& files, const FileHeader& header, const WalkOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<std::string> warnings, WalkRecords(files, header, options));
  for (const std::string& warning : warnings) LogLine(LogLevel::kWarning, warning);
  return OkStatus();
}

}  // namespace

StatusOr<std::string> CountRecords(RecordingFiles& files, const FileHeader& header) {
  RecordCounter counter(header);
  const auto visit = [&](const TimedRecord& record) { return counter.Count(record.bytes); };
  RETURN_IF_ERROR(WalkAndWarn(files, header, {.visit = visit, .by_time = false}));
  return counter.Text();
}

Status DumpRecords(RecordingFiles& files, const FileHeader& header, const TextSink& sink) {
  constexpr size_t kPieceBytes = size_t{64} << 10;
  RecordCounter counter(header);
  RecordText writer(header);
  std::string text;
  Status written;
  const auto visit = [&](const TimedRecord& record) {
    RETURN_IF_ERROR(counter.Count(record.bytes));
    writer.Append(record, text);
    if (text.size() >= kPieceBytes) written = sink(std::exchange(text, {}));
    return written;
  };
  Status walked = WalkAndWarn(files, header, {.visit = visit, .keep_layout = true});
  RETURN_IF_ERROR(written);
  // The records before a damaged one are what its reader most wants to see.
  RETURN_IF_ERROR(sink(walked.ok() ? text + counter.Text() : text));
  return walked;
}

}  // namespace ptop
