#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <protozero/pbf_builder.hpp>

#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/safe_text.h"
#include "formats/pprof.h"
#include "formats/pprof_schema.h"
#include "hists/table.h"

namespace ptop {
namespace pprof {
namespace {

template <typename Field>
using Builder = protozero::pbf_builder<Field>;

// Zero is what a reader assumes.
template <typename Field>
void Put(Builder<Field>& message, Field field, uint64_t value) {
  if (value != 0) message.add_uint64(field, value);
}

// Servers take a type with `cpu` in it for CPU time, and reject one with a hyphen.
std::string TypeName(const EventDescription& event) {
  if (event.period_is_time) return event.name.starts_with("off") ? "blocked" : "cpu";
  std::string name =
      event.name.substr(event.name.starts_with("cpu-") || event.name.starts_with("cpu/") ? 4 : 0);
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name.empty() || name == "samples" ? "events" : name;
}

uint64_t NominalPeriod(const Profile::Event& event) {
  const EventDescription& description = event.description;
  if (description.fixed_period != 0) return description.fixed_period;
  if (description.period_is_time && description.frequency != 0)
    return kNanosPerSecond / description.frequency;
  return event.counts.samples == 0 ? 1 : std::max<uint64_t>(1, event.counts.period / event.counts.samples);
}

// Each table has a buffer of its own, so that an entry is written when it is first needed and ids run 1..N
// in table order, which Parca demands.
class Writer {
 public:
  Writer(const Profile& profile, const PprofStyle& style) : profile_(profile), style_(style) {}

  std::string Write() && {
    String("");
    AddHeader();
    AddMainMapping();
    for (size_t event = 0; event < profile_.events.size(); ++event) {
      for (const Profile::Stack& stack : profile_.events[event].stacks) AddSample(event, stack);
    }
    for (const std::string* table : {&mappings_, &locations_, &functions_, &strings_}) body_ += *table;
    return std::move(body_);
  }

 private:
  const Names& names() const { return *profile_.names; }

  // Servers reject a profile with invalid UTF-8 in any string, and pprof prints strings to a terminal.
  uint32_t AppendString(std::string_view text) {
    Builder<ProfileField> table(strings_);
    const std::string safe = SafeText(text);
    table.add_string(ProfileField::kString, safe);
    if (safe != text) {
      Builder<RawStringField> raw(table, ProfileField::kRawString);
      raw.add_uint64(RawStringField::kIndex, string_count_);
      raw.add_bytes(RawStringField::kBytes, text.data(), text.size());
    }
    return string_count_++;
  }

  uint32_t String(std::string_view text) {
    const auto [entry, added] = text_ids_.try_emplace(std::string(text));
    if (added) entry->second = AppendString(text);
    return entry->second;
  }

  uint32_t String(StringId id) {
    if (id == StringId{}) return 0;
    const auto [entry, added] = string_ids_.try_emplace(id);
    if (added) entry->second = AppendString(names()[id]);
    return entry->second;
  }

  void AddValueType(ProfileField field, std::string_view type, std::string_view unit) {
    Builder<ProfileField> body(body_);
    Builder<ValueTypeField> message(body, field);
    Put(message, ValueTypeField::kType, String(type));
    Put(message, ValueTypeField::kUnit, String(unit));
  }

  void AddHeader() {
    Builder<ProfileField> body(body_);
    Put(body, ProfileField::kTime, profile_.start_epoch_nanos);
    Put(body, ProfileField::kDuration, profile_.duration_nanos);
    std::vector<std::string> types;
    for (const Profile::Event& event : profile_.events) {
      std::string type = TypeName(event.description);
      if (std::count(types.begin(), types.end(), type) != 0) type += fmt::format("_{}", types.size() + 1);
      const std::string_view unit = event.description.period_is_time ? "nanoseconds" : "count";
      AddValueType(ProfileField::kSampleType, types.empty() ? "samples" : type + "_samples", "count");
      AddValueType(ProfileField::kSampleType, type, unit);
      AddEvent(event);
      if (types.empty()) {
        AddValueType(ProfileField::kPeriodType, type, unit);
        Put(body, ProfileField::kPeriod, NominalPeriod(event));
        Put(body, ProfileField::kDefaultSampleType, String(type));
      }
      types.push_back(type);
    }
    for (size_t i = 0; i < kNumberLabels.size(); ++i) {
      number_keys_[i] = String(kNumberLabels[i].first);
      const bool is_cgroup = kTextLabels[i].second == &Context::cgroup;
      text_keys_[i] = String(is_cgroup ? style_.cgroup_label : kTextLabels[i].first);
    }
  }

  void AddEvent(const Profile::Event& event) {
    const EventDescription& description = event.description;
    Builder<ProfileField> body(body_);
    Builder<EventField> message(body, ProfileField::kEvent);
    message.add_uint64(EventField::kName, String(description.name));
    Put(message, EventField::kPeriodIsTime, description.period_is_time);
    Put(message, EventField::kHasStacks, description.has_stacks);
    Put(message, EventField::kFrequency, description.frequency);
    Put(message, EventField::kFixedPeriod, description.fixed_period);
    Put(message, EventField::kGroupPlusOne, description.group + 1);
    Put(message, EventField::kGroupName, String(description.group_name));
    auto field = static_cast<uint32_t>(EventField::kFirstCount);
    for (const auto count : kCounts) Put(message, EventField{field++}, event.counts.*count);
  }

  // pprof takes the first mapping for the program: here, the outermost one in the heaviest stack.
  void AddMainMapping() {
    if (profile_.events.empty() || profile_.events[0].stacks.empty()) return;
    const Profile::Event& event = profile_.events[0];
    const auto heaviest = std::max_element(event.stacks.begin(), event.stacks.end(),
                                           [](const auto& a, const auto& b) { return a.period < b.period; });
    const std::span<const FrameId> frames = event.FramesOf(*heaviest);
    const auto program = std::find_if(frames.rbegin(), frames.rend(), [&](FrameId frame) {
      const std::string& path = names()[names().FunctionOf(frame).module].path;
      return path.starts_with('/') && path.find(".so") == std::string::npos;
    });
    if (program != frames.rend()) MappingId(names().FunctionOf(*program).module);
  }

  uint32_t MappingId(ModuleId id) {
    if (id == ModuleId{}) return 0;
    const auto [entry, added] = mapping_ids_.try_emplace(id, mapping_ids_.size() + 1);
    if (!added) return entry->second;
    const Module& module = names()[id];
    Builder<ProfileField> table(mappings_);
    Builder<MappingField> message(table, ProfileField::kMapping);
    Put(message, MappingField::kId, entry->second);
    // A mapping of the whole address space tells pprof that addresses are already the file's own.
    Put(message, MappingField::kLimit, UINT64_MAX);
    Put(message, MappingField::kPath, String(module.path));
    Put(message, MappingField::kBuildId, String(module.build_id));
    Put(message, MappingField::kHasFunctions, true);
    Put(message, MappingField::kHasInlineFrames, true);
    Put(message, MappingField::kName, String(module.name));
    Put(message, MappingField::kContentKey, module.content_key);
    Put(message, MappingField::kSize, module.size);
    return entry->second;
  }

  // pprof keeps the file with the function, where ptop keeps it with the frame.
  uint32_t FunctionIdOf(FrameId frame_id) {
    const Frame& frame = names()[frame_id];
    const StringId file = frame_id <= kPrunedFrame ? StringId{UINT32_MAX} : frame.file;  // Marks stand apart.
    const auto [entry, added] = function_ids_.try_emplace({frame.function, file}, function_ids_.size() + 1);
    if (!added) return entry->second;
    Builder<ProfileField> table(functions_);
    Builder<FunctionField> message(table, ProfileField::kFunction);
    Put(message, FunctionField::kId, entry->second);
    for (const auto& [mark, name] : kMarks) {
      if (frame_id != mark) continue;
      Put(message, FunctionField::kName, String(name));
      return entry->second;
    }
    const Function& function = names()[frame.function];
    const uint32_t symbol = String(function.symbol);
    uint32_t name = symbol;
    if (style_.demangle) {
      const std::string shown = FunctionName(names(), frame.function);
      if (shown != names()[function.symbol]) name = String(shown);
    }
    Put(message, FunctionField::kName, name);
    Put(message, FunctionField::kSystemName, symbol);
    Put(message, FunctionField::kFile, String(frame.file));
    Put(message, FunctionField::kMapping, MappingId(function.module));
    Put(message, FunctionField::kStart, function.start.value);
    Put(message, FunctionField::kSize, function.size);
    // Even zero, which tells it from a mark.
    message.add_uint64(FunctionField::kLevel, static_cast<uint64_t>(function.level));
    Put(message, FunctionField::kInlined, function.inlined);
    return entry->second;
  }

  // `frames` are inlined ones, then the one that holds them.
  uint32_t AppendLocation(std::span<const FrameId> frames) {
    const Frame& outer = names()[frames.back()];
    Builder<ProfileField> table(locations_);
    Builder<LocationField> message(table, ProfileField::kLocation);
    Put(message, LocationField::kId, ++location_count_);
    Put(message, LocationField::kMapping, MappingId(names()[outer.function].module));
    Put(message, LocationField::kAddress, outer.address.value);
    for (const FrameId frame : frames) {
      Builder<LineField> line(message, LocationField::kLine);
      Put(line, LineField::kFunction, FunctionIdOf(frame));
      Put(line, LineField::kLine, names()[frame].line);
      Put(line, LineField::kAddressChange, names()[frame].address.value ^ outer.address.value);
    }
    return location_count_;
  }

  uint32_t LocationOf(FrameId frame) {
    const auto [entry, added] = lone_locations_.try_emplace(frame);
    if (added) entry->second = AppendLocation({&frame, 1});
    return entry->second;
  }

  // Takes one location's frames from the front of a stack.
  uint32_t TakeLocation(std::span<const FrameId>& stack) {
    if (const auto known = plain_locations_.find(stack[0]); known != plain_locations_.end()) {
      stack = stack.subspan(1);
      return known->second;
    }
    size_t count = 1;
    const auto inlined = [&](FrameId frame) { return names().FunctionOf(frame).inlined; };
    while (count < stack.size() && inlined(stack[count - 1]) && stack[count] > kPrunedFrame) ++count;
    const std::span<const FrameId> frames = stack.first(count);
    stack = stack.subspan(count);
    if (!inlined(frames[0])) return plain_locations_[frames[0]] = LocationOf(frames[0]);
    const auto [entry, added] = inlined_locations_.try_emplace(AsText(std::as_bytes(frames)));
    if (added) entry->second = AppendLocation(frames);
    return entry->second;
  }

  void AddSample(size_t event, const Profile::Stack& stack) {
    numbers_.clear();
    std::span<const FrameId> frames = profile_.events[event].FramesOf(stack);
    while (!frames.empty()) numbers_.push_back(TakeLocation(frames));
    sample_.clear();
    Builder<SampleField> message(sample_);
    message.add_packed_uint64(SampleField::kLocations, numbers_.begin(), numbers_.end());
    numbers_.assign(2 * profile_.events.size(), 0);
    numbers_[2 * event] = stack.samples;
    numbers_[2 * event + 1] = stack.period;
    message.add_packed_uint64(SampleField::kValues, numbers_.begin(), numbers_.end());
    const auto [labels, added] = context_fields_.try_emplace(stack.context);
    if (added) labels->second = ContextFields(names()[stack.context]);
    sample_ += labels->second;
    Builder<ProfileField>(body_).add_message(ProfileField::kSample, sample_);
  }

  std::string ContextFields(const Context& context) {
    std::string fields;
    Builder<SampleField> message(fields);
    for (size_t i = 0; i < kNumberLabels.size(); ++i) {
      const int32_t number = context.*kNumberLabels[i].second;
      if (number == -1) continue;
      Builder<LabelField> label(message, SampleField::kLabel);
      Put(label, LabelField::kKey, number_keys_[i]);
      Put(label, LabelField::kNumber, number);
      // pprof drops a zero that has no unit, and takes the key for the unit of the others.
      if (number == 0) Put(label, LabelField::kUnit, number_keys_[i]);
    }
    for (size_t i = 0; i < kTextLabels.size(); ++i) {
      const uint32_t text = String(context.*kTextLabels[i].second);
      if (text == 0) continue;
      Builder<LabelField> label(message, SampleField::kLabel);
      Put(label, LabelField::kKey, text_keys_[i]);
      Put(label, LabelField::kText, text);
    }
    Put(message, SampleField::kLevel, static_cast<uint64_t>(context.level));
    if (const Details details = DetailsOf(context); details != Details{}) {
      message.add_packed_uint64(SampleField::kDetails, details.begin(), details.end());
    }
    return fields;
  }

  Details DetailsOf(const Context& context) {
    Details details{};
    details[kPrediction] = static_cast<uint64_t>(context.prediction);
    details[kInTransaction] = context.in_transaction;
    details[kAborted] = context.aborted;
    if (context.branch_source != kUnknownFrame) details[kBranchSource] = LocationOf(context.branch_source);
    if (context.data != kUnknownFrame) details[kData] = LocationOf(context.data);
    details[kDataSource] = context.data_source;
    details[kWeight] = context.weight;
    details[kTimeSlice] = context.time_slice;
    std::copy(context.registers.begin(), context.registers.end(), details.begin() + kFirstRegister);
    return details;
  }

  const Profile& profile_;
  const PprofStyle& style_;
  std::string body_, mappings_, locations_, functions_, strings_;
  uint32_t string_count_ = 0;
  uint32_t location_count_ = 0;
  std::array<uint32_t, kNumberLabels.size()> number_keys_{};
  std::array<uint32_t, kTextLabels.size()> text_keys_{};
  absl::flat_hash_map<std::string, uint32_t> text_ids_;
  absl::flat_hash_map<StringId, uint32_t> string_ids_;
  absl::flat_hash_map<ModuleId, uint32_t> mapping_ids_;
  absl::flat_hash_map<std::pair<FunctionId, StringId>, uint32_t> function_ids_;
  absl::flat_hash_map<FrameId, uint32_t> lone_locations_;
  absl::flat_hash_map<FrameId, uint32_t> plain_locations_;  // Those of them that are not inlined.
  absl::flat_hash_map<std::string_view, uint32_t> inlined_locations_;
  absl::flat_hash_map<ContextId, std::string> context_fields_;
  std::vector<uint64_t> numbers_;
  std::string sample_;
};

}  // namespace
}  // namespace pprof

std::string EncodePprof(const Profile& profile, const PprofStyle& style) {
  return pprof::Writer(profile, style).Write();
}

std::string ToPprof(const Profile& profile) { return Gzip(EncodePprof(profile)); }

}  // namespace ptop
