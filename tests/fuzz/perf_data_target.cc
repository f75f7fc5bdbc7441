// Whole recordings, as files and through pipes, down to the store.
#include <fcntl.h>

#include "base/files.h"
#include "collector/file/record_types.h"
#include "collector/file/recording_source.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/reports.h"
#include "tests/fuzz/seed_recordings.h"
#include "tests/support/compressed_records.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

class PerfDataTarget : public FuzzTarget {
 public:
  PerfDataTarget() {
    folder_.Write("root/chain", ReadFile(ProgramPath("chain")).value());
    folder_.Write("root/tmp/perf-100.map", fmt::format("{:x} 100 generated\n", kSeedJitAddress));
    folder_.Write("kallsyms", fmt::format("{:x} T _stext\n{:x} t probe\t[a_b]\n", kSeedKernelAddress,
                                          kSeedKernelAddress + 0x1000));
    folder_.Write("perf.data", "");
  }

  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds;
    for (SeedRecording& seed : SeedRecordings()) {
      const auto compressed = [&](uint32_t type) {
        return CompressedRecords(seed.records, type, 200, seed.file.big_endian);
      };
      const bool has_branches = seed.file.events[0].attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
      seeds.push_back(WithSwitches(has_branches ? kBranches : kReport, seed.file.Build(seed.records)));
      seeds.push_back(WithSwitches(kStats | kPiped, seed.file.Build(compressed(kRecordCompressed))));
      seeds.push_back(WithSwitches(kDump, seed.file.Build(seed.records)));
      seed.file.pipe = true;
      seeds.push_back(
          WithSwitches((has_branches ? kMemory : kLines) | kPiped, seed.file.Build(seed.records)));
      seeds.push_back(WithSwitches(kWindow, seed.file.Build(compressed(kRecordCompressed2))));
    }
    return seeds;
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    const StatusOr<std::unique_ptr<Recording>> opened =
        Recording::Open(switches & kPiped ? PipeOf(input) : FileOf(input), "", folder_ / "perf.data");
    if (!opened.ok()) return false;
    Recording& recording = **opened;
    recording.HeaderText();
    const int job = switches & (kPiped - 1);
    if (job == kStats) return recording.StatsText().ok();
    if (job == kDump) return recording.Dump([](std::string_view /*text*/) { return OkStatus(); }).ok();
    const ReadOptions options = OptionsFor(job);
    const StatusOr<std::unique_ptr<ProfileSource>> source = recording.Read(options);
    if (source.ok()) ReportOn((*source)->store(), options.store.query);
    return source.ok();
  }

 private:
  enum Switch { kReport, kLines, kWindow, kBranches, kMemory, kStats, kDump, kPiped = 8 };

  UniqueFd FileOf(std::string_view bytes) const {
    UniqueFd file(open((folder_ / "perf.data").c_str(), O_RDWR | O_CLOEXEC));
    Require(WriteAll(file.get(), bytes).ok() && ftruncate(file.get(), bytes.size()) == 0,
            "the file is written");
    lseek(file.get(), 0, SEEK_SET);
    return file;
  }

  // What does not fit in the pipe is left out.
  static UniqueFd PipeOf(std::string_view bytes) {
    int ends[2];
    Require(pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0, "a pipe opens");
    WriteAll(UniqueFd(ends[1]).get(), bytes).IgnoreError();
    return UniqueFd(ends[0]);
  }

  ReadOptions OptionsFor(int job) const {
    const Mode mode = job == kBranches ? Mode::kBranch : (job == kMemory ? Mode::kMemory : Mode::kNormal);
    ReadOptions options{.resolve = {.needs = {.mode = mode, .stacks = true},
                                    .symfs = folder_ / "root",
                                    .symfs_only = true,
                                    .kallsyms = folder_ / "kallsyms"},
                        .store = ReportOptions(mode, job == kLines ? "tid,cpu,time,srcline" : ""),
                        .time_window = job == kWindow ? "0%-50%,10%/9" : ""};
    AddNeeds(options.store.query, options.resolve.needs);
    return options;
  }

  TempDir folder_;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakePerfDataTarget() { return std::make_unique<PerfDataTarget>(); }

}  // namespace ptop
