#include "collector/file/record_walk.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/plural.h"
#include "collector/file/file_limits.h"
#include "collector/file/record_stream.h"
#include "collector/file/record_types.h"
#include "collector/records/record_decoder.h"

namespace ptop {
namespace {

size_t UnmarkedQueueLimit(uint64_t cpus) {
  // A file that does not say how many CPUs it has may still be from a large machine.
  constexpr uint64_t kAssumedCpus = 32;
  return std::min<uint64_t>(
      kUnmarkedQueueBytes + kUnmarkedQueueBytesPerCpu * (cpus != 0 ? cpus : kAssumedCpus), kMaxQueueBytes);
}

class RecordWalk {
 public:
  RecordWalk(RecordingFiles& files, const FileHeader& header, const WalkOptions& options)
      : files_(files),
        header_(header),
        options_(options),
        index_(header.events, header.swap),
        order_(UnmarkedQueueLimit(header.cpus), [this](const TimedRecord& record, bool borrowed) {
          if (borrowed) inputs_[record.stream]->WillRead(record.bytes);
          return Visit(record);
        }) {
    for (size_t part = 0; part < files.parts(); ++part) {
      const uint64_t offset = part == 0 ? header.data_offset : 0;
      std::unique_ptr<ByteInput> input =
          files.Input(part, offset, part == 0 ? header.data_size : UINT64_MAX, true);
      inputs_.push_back(input.get());
      streams_.emplace_back(std::move(input), offset, header.swap, files.parts());
    }
  }

  StatusOr<std::vector<std::string>> Run() {
    // The files of a directory advance together: always the one that is furthest behind in time.
    using Position = std::pair<uint64_t, uint16_t>;
    std::priority_queue<Position, std::vector<Position>, std::greater<>> behind;
    for (size_t part = 0; part < streams_.size(); ++part) behind.emplace(0, part);
    while (!behind.empty()) {
      Position position = behind.top();
      behind.pop();
      const uint64_t until = behind.empty() ? UINT64_MAX : behind.top().first;
      ASSIGN_OR_RETURN(const bool more, Advance(position.second, until, position.first));
      if (more) behind.push(position);
    }
    RETURN_IF_ERROR(order_.Finish());
    for (size_t part = 0; part < streams_.size(); ++part)
      RETURN_IF_ERROR(Blame(part, 0, inputs_[part]->status()));
    return Warnings();
  }

 private:
  // Reads a stream until its time passes `until`. False at its end.
  StatusOr<bool> Advance(uint16_t part, uint64_t until, uint64_t& time) {
    RecordStream& stream = streams_[part];
    while (time <= until) {
      const std::optional<FramedRecord> record = stream.Next();
      if (!record) {
        RETURN_IF_ERROR(EndStream(part));
        return false;
      }
      RETURN_IF_ERROR(Take(*record, part, time));
      if (++records_ % 4096 == 0) ReportProgress();
    }
    return true;
  }

  Status EndStream(uint16_t part) {
    const RecordStream& stream = streams_[part];
    // Whatever perf was writing when it died may have been left as zeros.
    const bool excused = header_.state == FileHeader::State::kUnfinished && inputs_[part]->status().ok();
    if (!excused) RETURN_IF_ERROR(Blame(part, stream.offset(), stream.status()));
    if (!stream.cut() && stream.status().ok()) return OkStatus();
    if (part == 0 && !header_.pipe_format && header_.state == FileHeader::State::kWhole &&
        stream.offset() < header_.data_offset + header_.data_size) {
      return Blame(part, stream.offset(),
                   Failure("a record runs past the end of the data; the file is damaged"));
    }
    cut_at_ = {part, stream.offset()};
    return OkStatus();
  }

  Status Take(const FramedRecord& framed, uint16_t part, uint64_t& time) {
    TimedRecord record{framed.bytes, 0, framed.offset, part};
    if (framed.type >= kFirstToolRecord) return TakeToolRecord(framed.type, record);
    // Without times on its mappings, a file's own order is the best there is.
    if (options_.by_time && header_.events[0].attr.sample_id_all) record.time = index_.TimeOf(record.bytes);
    if (record.time == 0 || record.time == UINT64_MAX) return Visit(record);
    time = std::max(time, record.time);
    late_records_ += order_.Missed(record.time);
    if (streams_[part].lasting()) return order_.Add(record);
    std::unique_ptr<std::byte[]> copy = Copy(framed.type, record.bytes);
    return order_.Add(record, std::move(copy));
  }

  Status TakeToolRecord(uint32_t type, const TimedRecord& record) {
    has_hardware_trace_ |= type == kRecordAuxTrace;
    if (type == kRecordAttr && header_.pipe_format && ++attrs_ > header_.events.size()) {
      return Blame(
          record.stream, record.offset,
          Failure("an event is described after the first samples; have perf write a file, not a pipe"));
    }
    RETURN_IF_ERROR(Visit(record));
    // A round of one file says nothing of the others.
    return type == kRecordFinishedRound && streams_.size() == 1 ? order_.EndRound() : OkStatus();
  }

  // Points `bytes` at the copy.
  std::unique_ptr<std::byte[]> Copy(uint32_t type, Bytes& bytes) const {
    RawSample sample;
    if (type == PERF_RECORD_SAMPLE && !header_.swap && !options_.keep_layout) {
      const std::optional<size_t> event = index_.EventOf(bytes);
      const bool has_dump = event && (header_.events[*event].attr.sample_type & PERF_SAMPLE_STACK_USER);
      if (has_dump && !ParseSample(bytes, header_.events[*event].attr, sample)) sample = {};
      if (CompactSize(bytes, sample) > bytes.size()) sample = {};
    }
    const size_t size = CompactSize(bytes, sample);
    std::unique_ptr<std::byte[]> copy(new std::byte[size]);
    CopyCompact(bytes, sample, copy.get());
    bytes = {copy.get(), size};
    return copy;
  }

  Status Visit(const TimedRecord& record) const {
    return Blame(record.stream, record.offset, options_.visit(record));
  }

  Status Blame(size_t part, uint64_t offset, const Status& status) const {
    if (status.ok()) return status;
    // A file that shrank reads as zeros, which then look like damage.
    const Status deeper = inputs_[part]->status();
    return files_.ErrorAt(part, offset, deeper.ok() ? status : deeper);
  }

  void ReportProgress() const {
    if (!options_.progress) return;
    uint64_t done = 0, total = 0;
    for (size_t part = 0; part < streams_.size(); ++part) {
      done += streams_[part].offset();
      total += files_.size(part);
    }
    options_.progress(done, total);
  }

  std::vector<std::string> Warnings() const {
    std::vector<std::string> warnings;
    if (header_.state == FileHeader::State::kUnfinished) {
      warnings.push_back(fmt::format(
          "{} is unfinished: perf record was killed or still runs; showing what it holds", files_.name()));
    } else if (cut_at_ || header_.state == FileHeader::State::kCut) {
      const std::pair<size_t, uint64_t> place =
          cut_at_.value_or(std::pair<size_t, uint64_t>(0, files_.size()));
      warnings.push_back(fmt::format("{} is cut short at offset {:#x}; showing what it holds",
                                     files_.name(place.first), place.second));
    }
    if (late_records_ != 0) {
      warnings.push_back(
          fmt::format("{} came too far out of time order to be sorted, so some samples may have the wrong "
                      "names; record with a smaller -m",
                      Quantity(late_records_, "record")));
    }
    if (has_hardware_trace_) {
      warnings.emplace_back(
          "the hardware trace in this file is left out; perf inject --itrace turns it into samples");
    }
    return warnings;
  }

  RecordingFiles& files_;
  const FileHeader& header_;
  const WalkOptions& options_;
  const RecordDecoder index_;
  std::vector<RecordStream> streams_;
  std::vector<ByteInput*> inputs_;  // The input of each stream.
  TimeOrder order_;
  uint64_t records_ = 0;
  uint64_t late_records_ = 0;
  size_t attrs_ = 0;
  bool has_hardware_trace_ = false;
  std::optional<std::pair<size_t, uint64_t>> cut_at_;
};

}  // namespace

StatusOr<std::vector<std::string>> WalkRecords(RecordingFiles& files, const FileHeader& header,
                                               const WalkOptions& options) {
  return RecordWalk(files, header, options).Run();
}

}  // namespace ptop
