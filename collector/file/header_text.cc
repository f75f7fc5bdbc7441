#include "collector/file/header_text.h"

#include <bit>

#include "base/safe_text.h"
#include "collector/file/recorded_events.h"

namespace ptop {
namespace {

std::string BitNames(std::string_view words, uint64_t bits) {
  std::string names;
  for (int bit = 0; bit < 64; ++bit) {
    if (bits >> bit & 1) names += (names.empty() ? "" : "|") + WordAt(words, bit);
  }
  return names;
}

// The fields that are set.
std::string DescribeAttr(const perf_event_attr& attr) {
  std::string text =
      fmt::format("type = {}, size = {}, config = {:#x}, {} = {}", attr.type, attr.size, attr.config,
                  attr.freq ? "sample_freq" : "sample_period", attr.sample_period);
  const auto add_bits = [&](std::string_view field, uint64_t bits, std::string_view words) {
    if (bits != 0) text += fmt::format(", {} = {}", field, BitNames(words, bits));
  };
  add_bits(
      "sample_type", attr.sample_type,
      "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT "
      "DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE "
      "WEIGHT_STRUCT");
  add_bits("read_format", attr.read_format, "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST");
  add_bits(
      "branch_sample_type", attr.branch_sample_type,
      "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP CALL "
      "NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS");
  add_bits("exclude",
           attr.exclude_user | attr.exclude_kernel << 1 | attr.exclude_hv << 2 | attr.exclude_idle << 3 |
               attr.exclude_host << 4 | attr.exclude_guest << 5,
           "user kernel hv idle host guest");
  if (attr.precise_ip != 0) text += fmt::format(", precise_ip = {}", static_cast<int>(attr.precise_ip));
  if (attr.sample_regs_user != 0) text += fmt::format(", sample_regs_user = {:#x}", attr.sample_regs_user);
  if (attr.sample_stack_user != 0) text += fmt::format(", sample_stack_user = {}", attr.sample_stack_user);
  if (attr.sample_regs_intr != 0) text += fmt::format(", sample_regs_intr = {:#x}", attr.sample_regs_intr);
  return text;
}

}  // namespace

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
