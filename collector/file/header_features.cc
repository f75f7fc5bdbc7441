#include "collector/file/header_features.h"

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "base/time_range.h"
#include "collector/file/recorded_events.h"
#include "collector/records/raw_record.h"

namespace ptop {
namespace {

std::string SizedText(ByteReader& reader) {
  return std::string(ByteReader(reader.Take(reader.U32())).CString());
}

const std::string& AddFact(FileHeader& header, std::string_view name, std::string value) {
  return header.facts.emplace_back(name, std::move(value)).second;
}

Bytes RecordedBuildId(Bytes field, bool sized) {
  constexpr size_t kLongest = 20;
  if (sized) return field.first(std::min(kLongest, static_cast<size_t>(field[kLongest])));
  // Before perf 5.11 a shorter id was padded with zeros.
  Bytes id = field.first(kLongest);
  while (!id.empty() && ByteReader(id.last(4)).U32() == 0) id = id.first(id.size() - 4);
  return id;
}

void ReadBuildIdFeature(ByteReader& reader, FileHeader& header) {
  constexpr uint16_t kMiscHasSize = 1 << 15;
  constexpr size_t kFixedBytes = 36;
  while (!reader.rest().empty()) {
    const perf_event_header entry = HeaderOf(reader.rest(), reader.swaps());
    ByteReader body(reader.Take(entry.size < kFixedBytes ? UINT64_MAX : entry.size));
    body.Take(sizeof entry + sizeof(int32_t));
    const Bytes field = body.Take(24);
    const uint16_t mode = entry.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!body.ok() || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) continue;
    const Bytes id = RecordedBuildId(field, entry.misc & kMiscHasSize);
    const std::string path(body.CString());
    if (id.empty()) continue;
    header.build_ids[path] = HexOf(id);
    // With a vmlinux at hand, perf lists the kernel under that file's path.
    if (mode == PERF_RECORD_MISC_KERNEL && BaseName(path).starts_with("vmlinux")) {
      header.build_ids.try_emplace("[kernel.kallsyms]", HexOf(id));
    }
  }
}

void ReadCpuCountFeature(ByteReader& reader, FileHeader& header) {
  const uint32_t available = reader.U32();
  header.cpus = reader.U32();
  AddFact(header, "nrcpus online", std::to_string(header.cpus));
  AddFact(header, "nrcpus avail", std::to_string(available));
}

void ReadCommandLineFeature(ByteReader& reader, FileHeader& header) {
  std::string line;
  for (uint32_t count = reader.U32(); count > 0 && reader.ok(); --count) line += SizedText(reader) + " ";
  AddFact(header, "cmdline", std::string(Trim(line)));
}

void ReadEventNamesFeature(ByteReader& reader, FileHeader& header) {
  absl::flat_hash_map<uint64_t, size_t> by_first_id;
  for (size_t event = 0; event < header.events.size(); ++event) {
    if (!header.events[event].ids.empty()) by_first_id.try_emplace(header.events[event].ids[0], event);
  }
  const uint32_t count = reader.U32();
  const uint32_t attr_size = reader.U32();
  for (size_t position = 0; position < count && reader.ok(); ++position) {
    reader.Take(attr_size);
    const uint32_t id_count = reader.U32();
    const std::string name = SizedText(reader);
    const auto found =
        by_first_id.find(ByteReader(reader.Take(id_count, sizeof(uint64_t)), reader.swaps()).U64());
    const size_t event = found == by_first_id.end() ? position : found->second;
    if (event < header.events.size()) header.events[event].description.name = RecordedName(name);
  }
}

void ReadPmuFeature(ByteReader& reader, FileHeader& header) {
  std::string list;
  for (uint32_t count = reader.U32(); count > 0 && reader.ok(); --count) {
    const uint32_t type = reader.U32();
    list += fmt::format("{}{} = {}", list.empty() ? "" : ", ", SizedText(reader), type);
  }
  AddFact(header, "pmu mappings", list);
}

void ReadGroupFeature(ByteReader& reader, FileHeader& header) {
  for (uint32_t count = reader.U32(); count > 0 && reader.ok(); --count) {
    const std::string name = SizedText(reader);
    const uint64_t leader = reader.U32();
    const uint64_t end = std::min<uint64_t>(leader + reader.U32(), header.events.size());
    for (uint64_t member = leader; member < end && header.events[member].description.group < 0; ++member) {
      header.events[member].description.group = static_cast<int>(leader);
      header.events[member].description.group_name = name == "{anon_group}" ? "" : RecordedName(name);
    }
  }
}

void ReadSampleTimeFeature(ByteReader& reader, FileHeader& header) {
  const SampleTimes times{reader.U64(), reader.U64()};
  // They are zero where perf did not look, as with -z or --no-buildid.
  if (times.last == 0 || times.last < times.first) return;
  header.sample_times = times;
  const auto seconds = [](uint64_t nanos) {
    return fmt::format("{}.{:06}", nanos / kNanosPerSecond, nanos % kNanosPerSecond / 1000);
  };
  AddFact(header, "time of first sample", seconds(times.first));
  AddFact(header, "time of last sample", seconds(times.last));
  AddFact(header, "sample duration", fmt::format("{:.3f} ms", (times.last - times.first) / 1e6));
}

void ReadCompressionFeature(ByteReader& reader, FileHeader& header) {
  reader.U32();
  const uint32_t type = reader.U32();
  const uint32_t level = reader.U32();
  AddFact(header, "compressed",
          fmt::format("{}, level = {}, ratio = {}", type == 1 ? "Zstd" : "unknown", level, reader.U32()));
}

void ReadClockFeature(ByteReader& reader, FileHeader& header) {
  reader.U32();
  AddFact(header, "clockid", std::to_string(reader.U32()));
  const auto wall = reader.Read<int64_t>();
  const uint64_t same_moment = reader.U64();
  if (IsClockTime(wall)) header.epoch_offset_nanos = wall - same_moment;
  AddFact(header, "reference time",
          fmt::format("{} = {:.6f}", absl::FormatTime(absl::FromUnixNanos(wall), absl::UTCTimeZone()),
                      same_moment / 1e9));
}

struct FeatureReader {
  uint32_t feature;
  void (*read)(ByteReader&, FileHeader&);
};

constexpr FeatureReader kFeatureReaders[] = {
    {kFeatureBuildIds, ReadBuildIdFeature},
    {kFeatureHostName,
     [](ByteReader& r, FileHeader& h) { h.host_name = AddFact(h, "hostname", SizedText(r)); }},
    {4, [](ByteReader& r, FileHeader& h) { h.kernel_release = AddFact(h, "os release", SizedText(r)); }},
    {5, [](ByteReader& r, FileHeader& h) { AddFact(h, "perf version", SizedText(r)); }},
    {6, [](ByteReader& r, FileHeader& h) { h.machine = AddFact(h, "arch", SizedText(r)); }},
    {7, ReadCpuCountFeature},
    {8, [](ByteReader& r, FileHeader& h) { AddFact(h, "cpudesc", SizedText(r)); }},
    {9, [](ByteReader& r, FileHeader& h) { AddFact(h, "cpuid", SizedText(r)); }},
    {10, [](ByteReader& r, FileHeader& h) { AddFact(h, "total memory", fmt::format("{} kB", r.U64())); }},
    {11, ReadCommandLineFeature},
    {12, ReadEventNamesFeature},
    {16, ReadPmuFeature},
    {17, ReadGroupFeature},
    {21, ReadSampleTimeFeature},
    {kFeatureDirectory, [](ByteReader& /*r*/, FileHeader& h) { h.directory_format = true; }},
    {27, ReadCompressionFeature},
    {29, ReadClockFeature},
};

const FeatureReader* FindFeatureReader(uint64_t feature) {
  for (const FeatureReader& reader : kFeatureReaders) {
    if (reader.feature == feature) return &reader;
  }
  return nullptr;
}

}  // namespace

bool IsFeatureUsed(uint64_t feature) { return FindFeatureReader(feature) != nullptr; }

Status ReadFeature(uint64_t feature, Bytes section, FileHeader& header) {
  const FeatureReader* known = FindFeatureReader(feature);
  // perf leaves a section empty when it has nothing to say.
  if (known == nullptr || section.empty()) return OkStatus();
  ByteReader reader(section, header.swap);
  known->read(reader, header);
  return reader.ok() ? OkStatus() : Failure("header feature {} is shorter than its fields", feature);
}

}  // namespace ptop
