#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "formats/pprof.h"
#include "formats/pprof_gzip.h"
#include "formats/pprof_schema.h"
#include "formats/pprof_tables.h"
#include "formats/sample_weight.h"

namespace ptop {
namespace pprof {
namespace {

// Two for each event that a recording may have.
constexpr size_t kMaxSampleTypes = 8192;

struct ValueType {
  std::string_view type, unit;

  bool operator==(const ValueType&) const = default;
};

// Where an event is among a sample's values.
struct Columns {
  std::optional<size_t> samples;
  size_t period = 0;
  uint64_t scale = 1;              // To nanoseconds, for time.
  std::optional<size_t> decrease;  // The event that takes its negative values, once there are any.
};

// Zero for a unit that is not one of time.
uint64_t NanosIn(std::string_view unit) {
  if (unit == "nanoseconds" || unit == "ns") return 1;
  if (unit == "microseconds" || unit == "us") return 1000;
  if (unit == "milliseconds" || unit == "ms") return kNanosPerMilli;
  return unit == "seconds" || unit == "s" ? kNanosPerSecond : 0;
}

// For profiles that say only that an event is a time.
Unit TimeUnitOf(std::string_view name) {
  const bool on_cpu = name.starts_with("cpu") || name.starts_with("task-clock");
  return on_cpu ? Unit::kCpuNanoseconds : Unit::kElapsedNanoseconds;
}

template <typename Enum>
Enum UpTo(Enum last, uint64_t number) {
  return number <= IndexOf(last) ? static_cast<Enum>(number) : Enum{};
}

// Another tool's values have no bound, and a total that wraps would give wrong shares.
void AddToTotal(uint64_t value, uint64_t scale, uint64_t& total) {
  if (__builtin_mul_overflow(value, scale, &value) || __builtin_add_overflow(total, value, &total))
    throw Malformed("its values add up to more than 64 bits hold");
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : sections_(bytes) {}

  bool has_bare_addresses() const { return locations_.has_bare_addresses(); }

  // Once only.
  Profile Read() {
    if (sections_.sample_types.size() > kMaxSampleTypes || sections_.events.size() > kMaxSampleTypes) {
      throw PastLimit(kMaxSampleTypes, "sample types");
    }
    profile_.names = names_;
    profile_.start_epoch_nanos = static_cast<int64_t>(sections_.time);
    profile_.duration_nanos = sections_.duration;
    ReadProvenance();
    if (sections_.is_own()) {
      for (const std::string_view event : sections_.events) AddOwnEvent(event);
    } else {
      AddForeignEvents();
    }
    if (sections_.is_own() && sections_.sample_types.size() != 2 * columns_.size()) {
      throw Malformed("its events and sample types differ in number");
    }
    if (columns_.empty()) throw Malformed("it has no sample types");
    for (const std::string_view sample : sections_.samples) AddSample(sample);
    if (!sections_.is_own()) std::for_each(profile_.events.begin(), profile_.events.end(), GuessScale);
    return std::move(profile_);
  }

 private:
  void ReadProvenance() {
    constexpr size_t kMaxFilters = 256;
    Provenance& provenance = profile_.provenance;
    for (Fields<ProvenanceField> fields(sections_.provenance); fields.Next();) {
      switch (fields.field()) {
        case ProvenanceField::kSubject:
          provenance.subject = strings_.Copy(sections_.String(fields.Number()));
          break;
        case ProvenanceField::kHost:
          provenance.host = strings_.Copy(sections_.String(fields.Number()));
          break;
        case ProvenanceField::kFilter:
          if (provenance.filters.size() == kMaxFilters) throw PastLimit(kMaxFilters, "filters");
          provenance.filters.push_back(strings_.Copy(sections_.String(fields.Number())));
          break;
        case ProvenanceField::kSpan:
          provenance.span = UpTo(Provenance::Span::kWindow, fields.Number());
          break;
      }
    }
  }

  void AddOwnEvent(std::string_view bytes) {
    columns_.push_back({2 * columns_.size(), 2 * columns_.size() + 1});
    Profile::Event& event = profile_.events.emplace_back();
    EventDescription& description = event.description;
    for (Fields<EventField> fields(bytes); fields.Next();) {
      switch (fields.field()) {
        case EventField::kName:
          description.name = strings_.Copy(sections_.String(fields.Number()));
          break;
        case EventField::kPeriodIsTime:
          if (fields.Number() != 0) description.unit = TimeUnitOf(description.name);
          break;
        case EventField::kUnit:
          description.unit = UpTo(Unit::kBytes, fields.Number());
          break;
        case EventField::kForeignCountName:
          description.foreign_count_name = strings_.Copy(sections_.String(fields.Number()));
          break;
        case EventField::kForeignUnit:
          description.foreign_unit = strings_.Copy(sections_.String(fields.Number()));
          break;
        case EventField::kCuts:
          values_.clear();
          fields.AppendNumbers(values_);
          std::copy_n(values_.begin(), std::min(values_.size(), event.counts.cuts.size()),
                      event.counts.cuts.begin());
          break;
        case EventField::kHasStacks:
          description.has_stacks = fields.Number() != 0;
          break;
        case EventField::kFrequency:
          description.frequency = fields.Number();
          break;
        case EventField::kFixedPeriod:
          description.fixed_period = fields.Number();
          break;
        case EventField::kPeriodPerRealSample:
          description.period_per_real_sample = fields.Number();
          break;
        case EventField::kGroupName:
          description.group_name = strings_.Copy(sections_.String(fields.Number()));
          break;
        case EventField::kGroupPlusOne: {
          const uint64_t group = fields.Number();
          if (group <= sections_.events.size()) description.group = static_cast<int>(group) - 1;
          break;
        }
        default: {
          const uint32_t count =
              static_cast<uint32_t>(fields.field()) - static_cast<uint32_t>(EventField::kFirstCount);
          if (count < kEventCounts.size()) event.counts.*kEventCounts[count] = fields.Number();
        }
      }
    }
  }

  ValueType ValueTypeFrom(std::string_view bytes) const {
    ValueType type;
    for (Fields<ValueTypeField> fields(bytes); fields.Next();) {
      if (fields.field() == ValueTypeField::kType) type.type = sections_.String(fields.Number());
      if (fields.field() == ValueTypeField::kUnit) type.unit = sections_.String(fields.Number());
    }
    return type;
  }

  // A count and the amount after it, such as samples and cpu or inuse_objects and inuse_space, are one event.
  // The default one comes first.
  void AddForeignEvents() {
    std::vector<ValueType> types;
    for (const std::string_view bytes : sections_.sample_types) types.push_back(ValueTypeFrom(bytes));
    const ValueType period_type = ValueTypeFrom(sections_.period_type);
    const std::string_view wanted = sections_.String(sections_.default_sample_type);
    std::optional<size_t> chosen;
    for (size_t i = 0; i < types.size(); ++i) {
      Columns columns;
      if (i + 1 < types.size() && types[i].unit == "count" &&
          (types[i + 1].unit != "count" || types[i].type.ends_with("samples"))) {
        columns.samples = i++;
      } else if (types[i].unit == "count") {
        columns.samples = i;
      }
      columns.period = i;
      columns.scale = std::max<uint64_t>(NanosIn(types[i].unit), 1);
      if (types[i].type == wanted || types[columns.samples.value_or(i)].type == wanted)
        chosen = columns_.size();
      columns_.push_back(columns);
      const auto [name, unit_name] = types[i];
      const Unit unit = NanosIn(unit_name) != 0 ? TimeUnitOf(name)
                        : unit_name == "bytes"  ? Unit::kBytes
                                                : Unit::kCount;
      profile_.events.emplace_back().description = {
          .name = strings_.Copy(name),
          .unit = unit,
          .has_stacks = true,
          .fixed_period = types[i] == period_type ? sections_.period * columns.scale : 0,
          .foreign_count_name = strings_.Copy(columns.samples.value_or(i) != i ? types[i - 1].type : ""),
          .foreign_unit = strings_.Copy(unit == Unit::kCount && unit_name != "count" ? unit_name : ""),
          // A heap profiler samples once in so many bytes, and scales its objects and bytes up.
          .period_per_real_sample =
              unit == Unit::kBytes && period_type.unit == "bytes" ? sections_.period : 0};
    }
    if (columns_.empty()) return;
    const size_t first = chosen.value_or(columns_.size() - 1);
    std::swap(columns_[0], columns_[first]);
    std::swap(profile_.events[0], profile_.events[first]);
  }

  void AddSample(std::string_view bytes) {
    Context context;
    ids_.clear();
    values_.clear();
    for (Fields<SampleField> fields(bytes); fields.Next();) {
      switch (fields.field()) {
        case SampleField::kLocations:
          fields.AppendNumbers(ids_);
          break;
        case SampleField::kValues:
          fields.AppendNumbers(values_);
          break;
        case SampleField::kLabel:
          ReadLabel(fields.Text(), context);
          break;
        case SampleField::kLevel:
          context.level = LevelFrom(fields.Number());
          break;
        case SampleField::kCut:
          context.cut = UpTo(static_cast<CutReason>(kCutReasons.size() - 1), fields.Number());
          break;
        case SampleField::kWaitCount:
          context.wait.count = static_cast<uint32_t>(fields.Number());
          break;
        case SampleField::kWaitMicros:
          context.wait.micros = static_cast<uint32_t>(fields.Number());
          break;
        case SampleField::kDetails:
          ReadDetails(fields, context);
          break;
      }
    }
    if (values_.size() != sections_.sample_types.size())
      throw Malformed("a sample has the wrong number of values");
    if (!sections_.is_own()) {
      if (context.process == StringId{}) context.process = locations_.program();
      if (context.comm == StringId{}) context.comm = context.process;
      if (!ids_.empty()) context.level = names_->FunctionOf(locations_.FramesOf(ids_[0])[0]).level;
    }
    const ContextId context_id = names_->Intern(context);
    for (size_t event = 0; event < columns_.size(); ++event) AddStack(event, context_id);
  }

  // Only a column that is called samples is sure to count them.
  static void GuessScale(Profile::Event& event) {
    EventDescription& description = event.description;
    const bool counts_itself = description.foreign_count_name.empty();
    const std::string& count_name = counts_itself ? description.name : description.foreign_count_name;
    if (description.period_per_real_sample != 0 || count_name.ends_with("samples") || event.stacks.empty())
      return;
    std::vector<uint64_t> counts;
    for (const Profile::Stack& stack : event.stacks) counts.push_back(stack.samples);
    const bool counts_periods = description.fixed_period != 0 && event.counts.samples == event.counts.period;
    const uint64_t each =
        counts_periods && description.fixed_period <= *std::min_element(counts.begin(), counts.end())
            ? description.fixed_period
            : GuessSampleWeight(std::move(counts));
    if (each > 1)
      description.period_per_real_sample =
          event.counts.period / std::max<uint64_t>(event.counts.samples / each, 1);
  }

  size_t DecreaseOf(size_t event) {
    if (const std::optional<size_t> known = columns_[event].decrease) return *known;
    EventDescription description = profile_.events[event].description;
    description.name = strings_.Copy(description.name + std::string(kDecreaseSuffix));
    if (!description.foreign_count_name.empty()) description.foreign_count_name += kDecreaseSuffix;
    profile_.events.push_back({.description = std::move(description)});
    return columns_[event].decrease.emplace(profile_.events.size() - 1);
  }

  void AddStack(size_t index, ContextId context) {
    const Columns& columns = columns_[index];
    uint64_t samples = columns.samples ? values_[*columns.samples] : 0, amount = values_[columns.period];
    if (samples == 0 && amount == 0) return;
    if (!sections_.is_own()) {
      if ((amount != 0 ? amount : samples) > INT64_MAX) index = DecreaseOf(index);
      for (uint64_t* const value : {&samples, &amount}) *value = *value > INT64_MAX ? -*value : *value;
    }
    Profile::Event& event = profile_.events[index];
    Profile::Stack stack{.context = context,
                         .first_frame = static_cast<uint32_t>(event.frames.size()),
                         .samples = samples,
                         .period = amount * columns.scale};
    if (++stack_count_ > kMaxEntries) throw PastLimit(kMaxEntries, "stacks");
    for (const uint64_t id : ids_) frame_count_ += locations_.FramesOf(id).size();
    if (frame_count_ > kMaxPprofFrames) throw PastLimit(kMaxPprofFrames, "frames");
    for (const uint64_t id : ids_) {
      for (const FrameId frame : locations_.FramesOf(id)) event.frames.push_back(frame);
    }
    if (ids_.empty()) event.frames.push_back(kUnknownFrame);
    stack.depth = event.frames.size() - stack.first_frame;
    if (!sections_.is_own()) {
      const uint64_t each = event.description.fixed_period;
      if (stack.samples == 0) stack.samples = each == 0 ? 1 : std::max<uint64_t>(stack.period / each, 1);
      AddToTotal(stack.samples, 1, event.counts.samples);
      AddToTotal(amount, columns.scale, event.counts.period);
      if (event.frames.back() == kTruncatedFrame) event.counts.AddCut({}, stack.samples);
    }
    event.stacks.push_back(stack);
  }

  void ReadLabel(std::string_view bytes, Context& context) {
    std::string_view key;
    uint64_t text = 0, number = 0;
    for (Fields<LabelField> fields(bytes); fields.Next();) {
      if (fields.field() == LabelField::kKey) key = sections_.String(fields.Number());
      if (fields.field() == LabelField::kText) text = fields.Number();
      if (fields.field() == LabelField::kNumber) number = fields.Number();
    }
    for (const auto& [name, member] : kNumberLabels) {
      if (text == 0 && key == name) context.*member = static_cast<int32_t>(number);
    }
    for (const auto& [name, member] : kTextLabels) {
      if (key == name) context.*member = strings_.IdOf(text);
    }
    for (const auto& [name, member] : kWaitLabels) {
      if (key == name) context.wait.*member = strings_.IdOf(text);
    }
    for (size_t state = 0; key == kStateLabel && state < kThreadStateNames.size(); ++state) {
      if (sections_.String(text) == kThreadStateNames[state])
        context.wait.state = static_cast<ThreadState>(state);
    }
  }

  void ReadDetails(Fields<SampleField>& fields, Context& context) const {
    std::vector<uint64_t> details;
    fields.AppendNumbers(details);
    details.resize(Details().size());
    context.prediction =
        static_cast<Prediction>(std::min(details[kPrediction], static_cast<uint64_t>(Prediction::kWrong)));
    context.in_transaction = details[kInTransaction] != 0;
    context.aborted = details[kAborted] != 0;
    if (details[kBranchSource] != 0) context.branch_source = locations_.FramesOf(details[kBranchSource])[0];
    if (details[kData] != 0) context.data = locations_.FramesOf(details[kData])[0];
    context.data_source = details[kDataSource];
    context.weight = details[kWeight];
    if (details[kTimeSlice] != 0) context.time_slice = details[kTimeSlice];
    std::copy_n(details.begin() + kFirstRegister, kMaxRegisterKeys, context.registers.begin());
    context.known_registers = details[kKnownRegisters] % (1 << kMaxRegisterKeys);
  }

  const Sections sections_;
  const std::shared_ptr<Names> names_ = std::make_shared<Names>();
  Strings strings_{sections_, *names_};
  const Locations locations_{sections_, strings_, *names_};
  Profile profile_;
  std::vector<Columns> columns_;  // One for each of the profile's events.
  std::vector<uint64_t> ids_, values_;
  size_t stack_count_ = 0;
  uint64_t frame_count_ = 0;
};

}  // namespace
}  // namespace pprof

StatusOr<Profile> DecodePprof(std::string_view plain, bool* has_bare_addresses) {
  try {
    pprof::Reader reader(plain);
    if (has_bare_addresses != nullptr) *has_bare_addresses = reader.has_bare_addresses();
    return reader.Read();
  } catch (const pprof::Refusal& refusal) {
    return Failure("{}", refusal.what());
  } catch (const protozero::exception&) {
    return Failure("it is not a pprof profile, or it is cut short or damaged");
  }
}

}  // namespace ptop
