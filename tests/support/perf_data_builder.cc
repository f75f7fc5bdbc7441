#include "tests/support/perf_data_builder.h"

#include <algorithm>
#include <cstring>

namespace ptop {
namespace {

uint64_t AttrFlagsAsWritten(const perf_event_attr& attr, bool big_endian) {
  uint64_t flags = 0;
  std::memcpy(&flags, &attr.read_format + 1, sizeof flags);
  if (!big_endian) return flags;
  // Bit fields start from the top, and precise_ip keeps the order of its two bits.
  uint64_t mirrored = 0;
  for (int bit = 0; bit < 64; ++bit) {
    if (bit != 15 && bit != 16) mirrored |= (flags >> bit & 1) << (63 - bit);
  }
  return mirrored | static_cast<uint64_t>(attr.precise_ip) << 47;
}

std::string AttrAsWritten(const PerfDataBuilder& file, const perf_event_attr& attr) {
  ByteWriter out(file.big_endian);
  out.U32(attr.type)
      .U32(file.attr_size)
      .Words({attr.config, attr.sample_period, attr.sample_type, attr.read_format});
  out.Words(
      {AttrFlagsAsWritten(attr, file.big_endian), 0, attr.config1, attr.config2, attr.branch_sample_type});
  out.U64(attr.sample_regs_user).U32(attr.sample_stack_user).U32(attr.clockid).U64(attr.sample_regs_intr);
  std::string bytes = out.bytes();
  bytes.resize(file.attr_size);
  return bytes;
}

std::map<uint32_t, std::string> FeaturesAsWritten(const PerfDataBuilder& file) {
  const auto writer = [&] { return ByteWriter(file.big_endian); };
  const auto text = [&](const std::string& value) {
    return writer().U32(value.size() / 8 * 8 + 8).Text(value).bytes();
  };
  std::map<uint32_t, std::string> features = file.more_features;
  features.insert({{3, text(file.host_name)}, {4, text("6.1.0")}, {6, text(file.machine)}});
  features.emplace(7, writer().U32(2).U32(2).bytes());
  if (!file.events[0].name.empty()) {
    ByteWriter names = writer().U32(file.events.size()).U32(file.attr_size);
    for (size_t event = 0; event < file.events.size(); ++event) {
      names.Raw(AttrAsWritten(file, file.events[event].attr))
          .U32(1)
          .Raw(text(file.events[event].name))
          .U64(event + 1);
    }
    features.emplace(12, names.bytes());
  }
  if (file.one_group)
    features[17] = writer().U32(1).Raw(text("{anon_group}")).U32(0).U32(file.events.size()).bytes();
  return features;
}

std::string PipeHeaderAsWritten(const PerfDataBuilder& file) {
  const RecordBuilder records = file.Records();
  ByteWriter out = records.Body().U64(16);
  for (size_t event = 0; event < file.events.size(); ++event) {
    out.Raw(records.Bare(
        64, records.Body().Raw(AttrAsWritten(file, file.events[event].attr)).U64(event + 1).bytes()));
  }
  for (const auto& [feature, bytes] : FeaturesAsWritten(file)) {
    out.Raw(records.Bare(80, records.Body().U64(feature).Raw(bytes).bytes()));
  }
  return out.bytes();
}

}  // namespace

std::string PerfDataBuilder::Build(const std::string& records) const {
  std::string start = magic;
  if (big_endian && magic == "PERFILE2") std::reverse(start.begin(), start.end());
  if (pipe) return start + PipeHeaderAsWritten(*this) + records;

  constexpr uint64_t kHeaderSize = 104;
  const std::map<uint32_t, std::string> features = FeaturesAsWritten(*this);
  const uint64_t attrs_offset = kHeaderSize + 8 * events.size();
  const uint64_t attrs_size = (attr_size + 16) * events.size();
  const uint64_t data_offset = attrs_offset + attrs_size;
  ByteWriter out(big_endian);
  out.Raw(start).Words(
      {kHeaderSize, attr_size + 16, attrs_offset, attrs_size, data_offset, records.size(), 0, 0});
  for (size_t first = 0; first < 256; first += 8 * long_size) {
    uint64_t word = 0;
    for (size_t bit = 0; bit < 8 * long_size; ++bit) word |= uint64_t{features.contains(first + bit)} << bit;
    out.Number(word, long_size);
  }
  for (size_t event = 0; event < events.size(); ++event) out.U64(event + 1);
  for (size_t event = 0; event < events.size(); ++event) {
    out.Raw(AttrAsWritten(*this, events[event].attr)).U64(kHeaderSize + 8 * event).U64(8);
  }
  out.Raw(records);
  uint64_t offset = out.bytes().size() + 16 * features.size();
  for (const auto& [feature, bytes] : features) {
    out.U64(offset).U64(bytes.size());
    offset += bytes.size();
  }
  for (const auto& [feature, bytes] : features) out.Raw(bytes);
  return out.bytes();
}

}  // namespace ptop
