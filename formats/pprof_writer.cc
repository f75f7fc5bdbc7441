#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/clock.h"
#include "formats/pprof.h"
#include "formats/pprof_schema.h"
#include "formats/pprof_table_writer.h"

namespace ptop {
namespace pprof {
namespace {

// Servers take a type with `cpu` in it for CPU time, and reject one with a hyphen.
std::string TypeName(const EventDescription& event) {
  if (event.unit == Unit::kCpuNanoseconds) return "cpu";
  if (event.unit == Unit::kElapsedNanoseconds && event.name.find("cpu") != std::string::npos)
    return "blocked";
  std::string name =
      event.name.substr(event.name.starts_with("cpu-") || event.name.starts_with("cpu/") ? 4 : 0);
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name.empty() || name == "samples" ? "events" : name;
}

uint64_t NominalPeriod(const Profile::Event& event) {
  const EventDescription& description = event.description;
  if (description.fixed_period != 0) return description.fixed_period;
  if (IsTime(description.unit) && description.frequency != 0) return kNanosPerSecond / description.frequency;
  return event.counts.samples == 0 ? 1 : std::max<uint64_t>(1, event.counts.period / event.counts.samples);
}

class Writer {
 public:
  Writer(const Profile& profile, const PprofStyle& style)
      : profile_(profile), style_(style), tables_(*profile.names, style) {}

  std::string Write() && {
    AddHeader();
    if (profile_.provenance != Provenance()) AddProvenance();
    AddMainMapping();
    for (size_t event = 0; event < profile_.events.size(); ++event) {
      for (const Profile::Stack& stack : profile_.events[event].stacks) AddSample(event, stack);
    }
    tables_.AppendTo(body_);
    return std::move(body_);
  }

 private:
  const Names& names() const { return *profile_.names; }

  void AddValueType(ProfileField field, std::string_view type, std::string_view unit) {
    Builder<ProfileField> body(body_);
    Builder<ValueTypeField> message(body, field);
    Put(message, ValueTypeField::kType, tables_.String(type));
    Put(message, ValueTypeField::kUnit, tables_.String(unit));
  }

  void AddHeader() {
    Builder<ProfileField> body(body_);
    Put(body, ProfileField::kTime, profile_.start_epoch_nanos);
    Put(body, ProfileField::kDuration, profile_.duration_nanos);
    std::vector<std::string> types;
    for (const Profile::Event& event : profile_.events) {
      std::string type = TypeName(event.description);
      if (std::count(types.begin(), types.end(), type) != 0) type += fmt::format("_{}", types.size() + 1);
      const EventDescription& description = event.description;
      const std::string_view unit =
          description.foreign_unit.empty() ? UnitName(description.unit) : description.foreign_unit;
      std::string count_name = description.foreign_count_name;
      if (count_name.empty()) count_name = types.empty() ? "samples" : type + "_samples";
      AddValueType(ProfileField::kSampleType, count_name, "count");
      AddValueType(ProfileField::kSampleType, type, unit);
      AddEvent(event);
      for (const std::string& caveat :
           style_.for_people ? CaveatsOf(event.counts) : std::vector<std::string>())
        Put(body, ProfileField::kComment, tables_.String(description.name + ": " + caveat));
      if (types.empty()) {
        AddValueType(ProfileField::kPeriodType, type, unit);
        Put(body, ProfileField::kPeriod, NominalPeriod(event));
        Put(body, ProfileField::kDefaultSampleType, tables_.String(type));
      }
      types.push_back(type);
    }
    for (size_t i = 0; i < kNumberLabels.size(); ++i) {
      number_keys_[i] = tables_.String(kNumberLabels[i].first);
      const bool is_cgroup = kTextLabels[i].second == &Context::cgroup;
      text_keys_[i] = tables_.String(is_cgroup ? style_.cgroup_label : kTextLabels[i].first);
    }
  }

  void AddProvenance() {
    const Provenance& provenance = profile_.provenance;
    Builder<ProfileField> body(body_);
    if (style_.for_people) Put(body, ProfileField::kComment, tables_.String(ProvenanceText(provenance, 0)));
    Builder<ProvenanceField> message(body, ProfileField::kProvenance);
    Put(message, ProvenanceField::kSubject, tables_.String(provenance.subject));
    Put(message, ProvenanceField::kHost, tables_.String(provenance.host));
    for (const std::string& filter : provenance.filters)
      Put(message, ProvenanceField::kFilter, tables_.String(filter));
    Put(message, ProvenanceField::kSpan, IndexOf(provenance.span));
  }

  void AddEvent(const Profile::Event& event) {
    const EventDescription& description = event.description;
    Builder<ProfileField> body(body_);
    Builder<EventField> message(body, ProfileField::kEvent);
    message.add_uint64(EventField::kName, tables_.String(description.name));
    Put(message, EventField::kUnit, IndexOf(description.unit));
    Put(message, EventField::kForeignCountName, tables_.String(description.foreign_count_name));
    Put(message, EventField::kForeignUnit, tables_.String(description.foreign_unit));
    if (event.counts.truncated != 0)
      message.add_packed_uint64(EventField::kCuts, event.counts.cuts.begin(), event.counts.cuts.end());
    Put(message, EventField::kHasStacks, description.has_stacks);
    Put(message, EventField::kFrequency, description.frequency);
    Put(message, EventField::kFixedPeriod, description.fixed_period);
    Put(message, EventField::kPeriodPerRealSample, description.period_per_real_sample);
    Put(message, EventField::kGroupPlusOne, description.group + 1);
    Put(message, EventField::kGroupName, tables_.String(description.group_name));
    auto field = static_cast<uint32_t>(EventField::kFirstCount);
    for (const auto count : kEventCounts) Put(message, EventField{field++}, event.counts.*count);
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
    if (program != frames.rend()) tables_.MappingId(names().FunctionOf(*program).module);
  }

  void AddSample(size_t event, const Profile::Stack& stack) {
    numbers_.clear();
    std::span<const FrameId> frames = profile_.events[event].FramesOf(stack);
    while (!frames.empty()) numbers_.push_back(tables_.TakeLocation(frames));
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
    const auto add_text = [&message](uint32_t key, uint32_t text) {
      if (text == 0) return;
      Builder<LabelField> label(message, SampleField::kLabel);
      Put(label, LabelField::kKey, key);
      Put(label, LabelField::kText, text);
    };
    for (size_t i = 0; i < kTextLabels.size(); ++i)
      add_text(text_keys_[i], tables_.String(context.*kTextLabels[i].second));
    if (const Wait& wait = context.wait; wait != Wait{}) {
      add_text(tables_.String(kStateLabel), tables_.String(kThreadStateNames[IndexOf(wait.state)]));
      for (const auto& [name, member] : kWaitLabels)
        add_text(tables_.String(name), tables_.String(wait.*member));
      Put(message, SampleField::kWaitCount, wait.count);
      Put(message, SampleField::kWaitMicros, wait.micros);
    }
    Put(message, SampleField::kLevel, static_cast<uint64_t>(context.level));
    Put(message, SampleField::kCut, IndexOf(context.cut));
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
    if (context.branch_source != kUnknownFrame)
      details[kBranchSource] = tables_.LocationOf(context.branch_source);
    if (context.data != kUnknownFrame) details[kData] = tables_.LocationOf(context.data);
    details[kDataSource] = context.data_source;
    details[kWeight] = context.weight;
    details[kTimeSlice] = context.time_slice.value_or(0);
    details[kKnownRegisters] = context.known_registers;
    std::copy(context.registers.begin(), context.registers.end(), details.begin() + kFirstRegister);
    return details;
  }

  const Profile& profile_;
  const PprofStyle& style_;
  TableWriter tables_;
  std::string body_;
  std::array<uint32_t, kNumberLabels.size()> number_keys_{};
  std::array<uint32_t, kTextLabels.size()> text_keys_{};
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
