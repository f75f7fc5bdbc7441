// The kernel's records: the decoder, the copy that drops unused stack bytes, and the text of -D.
// The input is the fields of an attr that decide the layout, and then records.
#include <algorithm>

#include "collector/file/record_text.h"
#include "collector/records/record_decoder.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/seed_recordings.h"

namespace ptop {
namespace {

class RecordsTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds;
    for (const SeedRecording& seed : SeedRecordings()) {
      const perf_event_attr& attr = seed.file.events[0].attr;
      const ByteWriter layout =
          ByteWriter(false).Words({attr.sample_type, attr.read_format, attr.branch_sample_type,
                                   attr.sample_regs_user, attr.sample_regs_intr});
      seeds.push_back(WithSwitches(
          (seed.file.big_endian ? kSwapped : 0) | kStamped | (seed.file.one_group ? kTwoEvents : 0),
          layout.bytes() + seed.records));
    }
    return seeds;
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    ByteReader reader(AsBytes(input));
    const FileHeader header = HeaderFrom(switches, reader);
    RecordDecoder decoder(header.events, header.swap);
    RecordText writer(header);
    RecordSink sink;
    bool accepted = !reader.rest().empty();
    while (!reader.rest().empty()) {
      // A copy of its own lets the sanitizer see a read past the record.
      const Bytes framed = reader.Take(std::max<size_t>(HeaderOf(reader.rest(), header.swap).size, 1));
      const std::vector<std::byte> record(framed.begin(), framed.end());
      const uint64_t time = decoder.TimeOf(record);
      if (!decoder.Decode(record, sink).ok()) {
        accepted = false;
        continue;
      }
      std::string text;
      writer.Append({record, time}, text);
      Require(text.find('\x1b') == std::string::npos, "a dump is safe text");
      if (!header.swap) CheckCompactCopy(record, header.events[0].attr, switches & kTrimmed ? 12 : SIZE_MAX);
    }
    return accepted;
  }

 private:
  enum Switch {
    kSwapped = 1,
    kStamped = 2,
    kTwoEvents = 4,
    kOtherLayout = 8,
    kInherited = 16,
    kTrimmed = 32
  };

  static FileHeader HeaderFrom(uint8_t switches, ByteReader& reader) {
    perf_event_attr attr{};
    attr.sample_type = reader.U64();
    attr.read_format = reader.U64();
    attr.branch_sample_type = reader.U64();
    attr.sample_regs_user = reader.U64();
    attr.sample_regs_intr = reader.U64();
    attr.sample_id_all = (switches & kStamped) != 0;
    attr.inherit = attr.build_id = (switches & kInherited) != 0;
    FileHeader header{.swap = (switches & kSwapped) != 0, .events = {{.attr = attr, .ids = {1}}}};
    if (switches & kOtherLayout) attr.sample_type ^= PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU;
    if (switches & kTwoEvents) header.events.push_back({.attr = attr, .ids = {2}});
    return header;
  }

  static void CheckCompactCopy(Bytes record, const perf_event_attr& attr, size_t stack_limit) {
    RawSample sample, again;
    if (HeaderOf(record).type != PERF_RECORD_SAMPLE || !ParseSample(record, attr, sample)) return;
    std::vector<std::byte> copy(CompactSize(record, sample, stack_limit));
    CopyCompact(record, sample, copy.data(), stack_limit);
    Require(ParseSample(copy, attr, again), "a compact sample decodes");
    Require(AsText(sample.stack).starts_with(AsText(again.stack)) && again.stack.size() <= stack_limit &&
                (stack_limit != SIZE_MAX || again.stack.size() == sample.stack.size()),
            "a compact sample keeps its stack");
    Require(again.time == sample.time && again.weight == sample.weight && again.cgroup_id == sample.cgroup_id,
            "a compact sample keeps its other fields");
  }
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeRecordsTarget() { return std::make_unique<RecordsTarget>(); }

}  // namespace ptop
