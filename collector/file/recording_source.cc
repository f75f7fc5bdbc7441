#include "collector/file/recording_source.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/plural.h"
#include "collector/file/deferred_callchains.h"
#include "collector/file/file_header.h"
#include "collector/file/header_text.h"
#include "collector/file/record_dump.h"
#include "collector/file/record_walk.h"
#include "collector/file/recorded_events.h"
#include "collector/file/recorded_fields.h"
#include "collector/file/recording_origin.h"
#include "collector/file/time_window.h"
#include "collector/records/record_decoder.h"

namespace ptop {
namespace {

class SampleExtent : public RecordSink {
 public:
  void OnSample(const SampleRecord& sample) override {
    // The samples that perf makes up have no time, or for --off-cpu one that sorts them last.
    constexpr uint64_t kOffCpuTime = UINT64_MAX << 32;
    if (sample.time == 0 || sample.time >= kOffCpuTime) return;
    times_ = {std::min(times_.first, sample.time), std::max(times_.last, sample.time)};
  }
  SampleTimes times() const { return {std::min(times_.first, times_.last), times_.last}; }

 private:
  SampleTimes times_{UINT64_MAX, 0};
};

// Between the decoder and the resolver: applies --time, and puts deferred callchains back together.
class RecordingFeed : public ForwardingSink {
 public:
  RecordingFeed(const TimeWindow& window, Resolver& resolver, const std::vector<RecordedEvent>& events)
      : ForwardingSink(resolver),
        window_(window),
        resolver_(resolver),
        deferred_([&resolver](const SampleRecord& sample) { resolver.OnSample(sample); }),
        outside_(events.size()),
        keeps_exited_(std::any_of(events.begin(), events.end(), [](const RecordedEvent& event) {
          return event.description.unit == Unit::kElapsedNanoseconds;
        })) {}

  void OnSample(const SampleRecord& sample) override {
    extent_.OnSample(sample);
    if (!window_.Contains(sample.time)) {
      ++outside_[sample.event];
    } else if (DeferredCallchains::IsDeferred(sample)) {
      deferred_.Hold(sample);
    } else {
      resolver_.OnSample(sample);
    }
  }
  void OnDeferredCallchain(uint64_t cookie, std::span<const uint64_t> user_frames) override {
    deferred_.Complete(cookie, user_frames);
  }
  void OnComm(const CommRecord& comm) override {
    if (comm.exec) deferred_.GiveUp(comm.tid);
    if (comm.exec && first_program_.empty()) first_program_ = comm.comm;
    resolver_.OnComm(comm);
  }
  void OnExit(const TaskRecord& task) override {
    deferred_.GiveUp(task.tid);
    if (!keeps_exited_) resolver_.OnExit(task);
  }

  void Finish(ProfileStore& store) {
    deferred_.GiveUpAll();
    resolver_.Finish();
    for (size_t event = 0; event < outside_.size(); ++event)
      store.AddCounts(event, {.filtered = outside_[event]});
    store.EndInterval(static_cast<double>(window_.Overlap(extent_.times())) / kNanosPerSecond);
  }

  const std::string& first_program() const { return first_program_; }
  SampleTimes times() const { return extent_.times(); }

 private:
  const TimeWindow& window_;
  Resolver& resolver_;
  SampleExtent extent_;
  DeferredCallchains deferred_;
  std::vector<uint64_t> outside_;
  std::string first_program_;
  // perf record --off-cpu writes its totals last, long after their processes may have ended.
  const bool keeps_exited_;
};

std::vector<EventDescription> RecordedDescriptions(const FileHeader& header) {
  std::vector<EventDescription> descriptions;
  descriptions.reserve(header.events.size());
  for (const RecordedEvent& event : header.events) descriptions.push_back(event.description);
  return descriptions;
}

class RecordingSource : public ProfileSource {
 public:
  RecordingSource(const FileHeader& header, RecordingFiles& files, ReadOptions& options)
      : header_(header),
        provided_(options.resolve.needs),
        store_(RecordedDescriptions(header), std::move(options.store)),
        resolver_(options.resolve, OriginOf(header, files, options.resolve), store_),
        state_{.title = files.name()} {}

  Status Load(RecordingFiles& files, const TimeWindow& window, const ReadOptions& options) {
    RecordDecoder decoder(header_.events, header_.swap);
    RecordingFeed feed(window, resolver_, header_.events);
    const auto visit = [&](const TimedRecord& record) { return decoder.Decode(record.bytes, feed); };
    ASSIGN_OR_RETURN(const std::vector<std::string> warnings,
                     WalkRecords(files, header_, {.visit = visit, .progress = options.progress}));
    for (const std::string& warning : warnings) state_.notes.emplace_back(warning, Note::kWholeProfile);
    feed.Finish(store_);
    Describe(files, feed, options.time_window);
    if (decoder.orphan_samples() != 0) {
      state_.notes.push_back(fmt::format("left out {} of no event that the file describes",
                                         Quantity(decoder.orphan_samples(), "sample")));
    }
    for (Note& note : resolver_.remarks().notes) state_.notes.push_back(std::move(note));
    return OkStatus();
  }

  ProfileStore& store() override { return store_; }
  SourceState State() override { return state_; }
  Status Refresh() override { return OkStatus(); }

 private:
  void Describe(const RecordingFiles& files, const RecordingFeed& feed, const std::string& time_window) {
    // perf waits for an exec only when a command is its target.
    const bool of_command = header_.events.front().attr.enable_on_exec;
    Provenance provenance{
        .name = files.name(),
        .subject = of_command ? feed.first_program() : "",
        .host = header_.host_name,
        .span = of_command && time_window.empty() ? Provenance::Span::kRun : Provenance::Span::kWindow};
    if (!time_window.empty()) provenance.filters = {"--time " + time_window};
    store_.SetProvenance(std::move(provenance));
    // Without the clock's offset, the file was last written as the last sample came, unless it was copied
    // since.
    const SampleTimes times = feed.times();
    if (header_.epoch_offset_nanos != 0) {
      store_.SetStart(times.first + header_.epoch_offset_nanos);
    } else if (files.written_epoch_nanos() > 0) {
      store_.SetStart(files.written_epoch_nanos() - (times.last - times.first));
    }
  }

  const Needs& provided() const override { return provided_; }
  Status Provide(const SortKey& key) override {
    Needs wanted = provided_;
    AddNeeds(key, wanted);
    RETURN_IF_ERROR(CheckRecorded(header_, wanted));
    return Failure("the recording was read without what {0} needs; open it again with -s {0}", key.Name());
  }

  FileHeader header_;
  const Needs provided_;
  ProfileStore store_;
  Resolver resolver_;  // Keeps the modules' files open, for lines and annotation.
  SourceState state_;
};

class PerfRecording : public Recording {
 public:
  PerfRecording(RecordingFiles files, FileHeader header)
      : files_(std::move(files)), header_(std::move(header)) {}

  const std::vector<RecordedEvent>& events() const override { return header_.events; }
  bool has_branches() const override {
    return std::any_of(events().begin(), events().end(),
                       [](const RecordedEvent& event) { return HasBranchRecords(event.attr); });
  }
  std::string HeaderText() const override { return DescribeHeader(header_); }
  StatusOr<std::string> StatsText() override { return CountRecords(files_, header_); }
  Status Dump(const TextSink& sink) override { return DumpRecords(files_, header_, sink); }

  StatusOr<std::unique_ptr<ProfileSource>> Read(ReadOptions options) override {
    RETURN_IF_ERROR(CheckRecorded(header_, options.resolve.needs));
    if (!options.store.query.filter.cpus.empty() && !RecordsField(header_, PERF_SAMPLE_CPU))
      return Failure("the recording does not say which CPU a sample is from; record with --sample-cpu or -a");
    options.resolve.needs.cgroups = RecordsField(header_, PERF_SAMPLE_CGROUP);
    ASSIGN_OR_RETURN(const TimeWindow window,
                     TimeWindow::Parse(options.time_window, [this] { return Extent(); }));
    if (!options.time_window.empty() && !(events()[0].attr.sample_type & PERF_SAMPLE_TIME)) {
      return Failure("the recording's samples have no times for --time; record with perf record -T");
    }
    options.resolve.keep_idle = true;
    if (options.resolve.kallsyms.empty()) options.resolve.kallsyms = files_.SavedKallsyms();
    auto source = std::make_unique<RecordingSource>(header_, files_, options);
    RETURN_IF_ERROR(source->Load(files_, window, options));
    return source;
  }

 private:
  StatusOr<SampleTimes> Extent() {
    if (header_.sample_times) return *header_.sample_times;
    RETURN_IF_ERROR(files_.MakeSeekable());
    RecordDecoder decoder(header_.events, header_.swap);
    SampleExtent extent;
    const auto visit = [&](const TimedRecord& record) { return decoder.Decode(record.bytes, extent); };
    RETURN_IF_ERROR(WalkRecords(files_, header_, {.visit = visit, .by_time = false}).status());
    return extent.times();
  }

  RecordingFiles files_;
  FileHeader header_;
};

}  // namespace

StatusOr<std::unique_ptr<Recording>> Recording::Open(UniqueFd fd, std::string start, std::string name) {
  ASSIGN_OR_RETURN(RecordingFiles files,
                   RecordingFiles::Open(std::move(fd), std::move(start), std::move(name)));
  ASSIGN_OR_RETURN(FileHeader header, ReadFileHeader(files));
  return std::make_unique<PerfRecording>(std::move(files), std::move(header));
}

}  // namespace ptop
