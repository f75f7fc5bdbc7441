#include "hists/query/sort_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/demangle.h"
#include "base/hash.h"
#include "base/local_time.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "base/time_range.h"
#include "hists/names/identity.h"
#include "hists/query/memory_access.h"

namespace ptop {
namespace {

using enum SortKey::Kind;

// For samples from before the live view began to collect what a key needs.
constexpr const char* kNotCollected = "[not collected]";

// One key's view of a subject.
struct KeyCell {
  const Function& function() const { return names.FunctionOf(frame); }
  const Module& module() const { return names[function().module]; }
  bool has_register() const { return context.known_registers >> key.register_index & 1; }

  const Names& names;
  const SortKey& key;
  ContextId context_id;
  const Context& context;
  FrameId frame;  // The one that the key speaks of.
  Likeness likeness;
};

uint64_t ModuleValue(const KeyCell& cell) {
  if (cell.likeness.matching == Matching::kAsShown) {
    const bool by_path = cell.likeness.full_paths && !cell.module().path.empty();
    return by_path ? HashText(cell.module().path) : cell.names.HashOfName(cell.function().module);
  }
  // Generated code's name has a thread id, and the kernel's differs between live and recorded.
  const Module& module = cell.module();
  if (module.kind == Module::Kind::kKernel || module.kind == Module::Kind::kGenerated)
    return Mix(0, module.kind);
  return HashText(std::string_view(module.name).substr(0, module.name.rfind(" (deleted)")));
}

// An overload may turn up at any time, so a row goes by its parameters even while they are not shown.
uint64_t NameValue(const KeyCell& cell) {
  const FunctionId id = cell.names[cell.frame].function;
  const bool by_parameters =
      cell.likeness.name_style == NameStyle::kPlain &&
      (cell.likeness.matching == Matching::kAsShown || cell.names.IsComparedByParameters(id));
  return cell.names.HashOfName(id, by_parameters ? NameStyle::kSignature : cell.likeness.name_style);
}

uint64_t SymbolValue(const KeyCell& cell) {
  const FunctionId id = cell.names[cell.frame].function;
  const Likeness& likeness = cell.likeness;
  if (likeness.split_namesakes) return cell.names.HashOf(id);
  const Function& function = cell.names[id];
  const bool as_shown = likeness.matching == Matching::kAsShown;
  if (!as_shown && function.symbol == StringId{})
    return Mix(ModuleValue(cell), cell.module().kind == Module::Kind::kGenerated ? 0 : function.start.value);
  const bool marked = as_shown && likeness.level_marks && function.level != Level::kUnknown;
  return Mix(NameValue(cell), marked ? function.level : Level::kUser, function.inlined);
}

uint64_t OffsetValue(const KeyCell& cell) {
  const ElfAddress address = cell.names[cell.frame].address;
  // An address of zero stands for the whole function.
  return Mix(SymbolValue(cell), address.value == 0 ? 0 : address - cell.function().start + 1);
}

uint64_t FileValue(const KeyCell& cell) {
  const StringId file = WithLine(cell.names, cell.frame).file;
  return cell.likeness.full_paths ? cell.names.HashOf(file) : HashText(BaseName(cell.names[file]));
}

// A language's frame always has its file, but its line only where lines were collected.
bool HasLine(const KeyCell& cell) {
  const Frame& frame = WithLine(cell.names, cell.frame);
  return frame.line != 0 || (frame.file != StringId{} && cell.module().kind != Module::Kind::kSource);
}

uint64_t LineValue(const KeyCell& cell) {
  return HasLine(cell) ? Mix(FileValue(cell), WithLine(cell.names, cell.frame).line) : OffsetValue(cell);
}

std::string TextOr(const KeyCell& cell, StringId id, std::string_view otherwise = "[unknown]") {
  return SafeText(id == StringId{} ? otherwise : cell.names[id]);
}

std::string FunctionText(const KeyCell& cell) {
  return FunctionName(cell.names, cell.names[cell.frame].function, cell.likeness.name_style);
}

std::string SymbolWithOffset(const KeyCell& cell) {
  const ElfAddress address = cell.names[cell.frame].address;
  if (address.value == 0) return FunctionText(cell);
  if (cell.function().symbol == StringId{})
    return fmt::format("{}+{:#x}", SafeText(cell.module().name), address.value);
  return fmt::format("{}+{:#x}", FunctionText(cell), address - cell.function().start);
}

std::string FileText(const KeyCell& cell) {
  const std::string_view file = cell.names[WithLine(cell.names, cell.frame).file];
  return file.empty() ? "[unknown]" : SafeText(cell.likeness.full_paths ? file : BaseName(file));
}

std::string LineText(const KeyCell& cell) {
  const Frame& frame = WithLine(cell.names, cell.frame);
  return !HasLine(cell) ? SymbolWithOffset(cell) : fmt::format("{}:{}", FileText(cell), frame.line);
}

std::string DataText(const KeyCell& cell) {
  if (HasName(cell.names, cell.function())) return SymbolWithOffset(cell);
  const ElfAddress own = cell.names[cell.frame].address,
                   address = own.value != 0 ? own : cell.function().start;
  return address.value == 0 ? "[unknown]" : fmt::format("{:#018x}", address.value);
}

std::string_view LanguageOf(const KeyCell& cell) {
  if (cell.module().kind == Module::Kind::kSource) return cell.module().language;
  if (cell.frame <= kPrunedFrame) return cell.module().name;
  const Level level = cell.function().level;
  return level == Level::kKernel || level == Level::kGuestKernel ? "kernel" : "native";
}

std::string SliceText(uint64_t nanos) {
  const uint64_t micros = nanos % kNanosPerSecond / 1000;
  const auto time = static_cast<int64_t>(nanos);
  if (!IsClockTime(time)) return fmt::format("{}.{:06}", nanos / kNanosPerSecond, micros);
  return FormatLocalTime("%F %T", absl::FromUnixNanos(time)) +
         (micros % 1000 == 0 ? fmt::format(".{:03}", micros / 1000) : fmt::format(".{:06}", micros));
}

std::string SizeText(uint64_t size) { return size == 0 ? "unknown" : std::to_string(size); }

// What a key shows of its frame or sample. Several keys may show the same of different frames.
struct Aspect {
  enum Order { kByText, kAscending, kDescending };

  uint64_t (*value)(const KeyCell&);  // Equal for subjects that share a row, in any Names.
  std::string (*text)(const KeyCell&);
  Order order = kByText;
  uint64_t (*number)(const KeyCell&) = value;  // What a numeric order goes by.
  bool has_level_mark = false;
};

// clang-format off
using C = const KeyCell&;
constexpr Aspect kOfProcess{[](C c) -> uint64_t { return c.context.pid + int64_t{1}; },
    [](C c) { return fmt::format("{}:{}", c.context.pid, TextOr(c, c.context.process != StringId{} ? c.context.process : c.context.comm)); },
    Aspect::kAscending};
constexpr Aspect kOfThread{[](C c) -> uint64_t { return c.context.tid + int64_t{1}; },
    [](C c) { return fmt::format("{}:{}", c.context.tid, TextOr(c, c.context.comm)); }, Aspect::kAscending};
constexpr Aspect kOfCpu{[](C c) -> uint64_t { return c.context.cpu + int64_t{1}; },
    [](C c) { return fmt::format("{:0{}}", c.context.cpu, c.context.cpu < 0 ? 4 : 3); }, Aspect::kAscending};
constexpr Aspect kOfComm{[](C c) { return c.names.HashOf(c.context.comm); },
    [](C c) { return TextOr(c, c.context.comm); }};
constexpr Aspect kOfCgroup{[](C c) { return c.names.HashOf(c.context.cgroup); },
    [](C c) { return TextOr(c, c.context.cgroup, "N/A"); }};
constexpr Aspect kOfCommandLine{[](C c) { return c.names.HashOf(c.context.command_line); },
    [](C c) { return TextOr(c, c.context.command_line, kNotCollected); }};
constexpr Aspect kOfModule{ModuleValue,
    [](C c) { return SafeText(c.likeness.full_paths && !c.module().path.empty() ? c.module().path : c.module().name); }};
constexpr Aspect kOfSymbol{.value = SymbolValue,
    .text = [](C c) { return FunctionText(c) + (c.function().inlined ? " (inlined)" : ""); }, .has_level_mark = true};
constexpr Aspect kOfParent{NameValue,
    [](C c) { return c.frame == kUnknownFrame ? "[other]" : FunctionText(c); }};
constexpr Aspect kOfLine{LineValue, LineText};
constexpr Aspect kOfFile{FileValue, FileText};
constexpr Aspect kOfAddress{[](C c) { return c.names[c.frame].address.value; },
    [](C c) { return c.names[c.frame].address.value == 0 ? kNotCollected : fmt::format("{:#x}", c.names[c.frame].address.value); },
    Aspect::kAscending};
constexpr Aspect kOfOffset{OffsetValue, SymbolWithOffset};
constexpr Aspect kOfData{.value = OffsetValue, .text = DataText, .has_level_mark = true};
constexpr Aspect kOfTime{[](C c) { return c.context.time_slice.value_or(UINT64_MAX); },
    [](C c) { return c.context.time_slice ? SliceText(*c.context.time_slice) : kNotCollected; }, Aspect::kAscending};
constexpr Aspect kOfSymbolSize{[](C c) { return c.function().size; },
    [](C c) { return SizeText(c.function().size); }, Aspect::kDescending};
constexpr Aspect kOfModuleSize{[](C c) { return c.module().size; },
    [](C c) { return SizeText(c.module().size); }, Aspect::kDescending};
constexpr Aspect kOfLevel{[](C c) -> uint64_t { return IndexOf(LevelOf(c.names, c.context_id, c.frame)); },
    [](C c) -> std::string {
      constexpr std::array kTexts{"user", "kernel", "hypervisor", "guest user", "guest kernel", "[unknown]"};
      return kTexts[IndexOf(LevelOf(c.names, c.context_id, c.frame))];
    }};
constexpr Aspect kOfLanguage{[](C c) { return HashText(LanguageOf(c)); }, [](C c) { return SafeText(LanguageOf(c)); }};
constexpr Aspect kOfWeight{[](C c) { return c.context.weight; },
    [](C c) { return std::to_string(c.context.weight); }, Aspect::kDescending};
constexpr Aspect kOfCycles{kOfWeight.value,
    [](C c) { return c.context.weight == 0 ? "-" : std::to_string(c.context.weight); }, Aspect::kDescending};
constexpr Aspect kOfRegister{[](C c) { return Mix(c.has_register(), c.context.registers[c.key.register_index]); },
    [](C c) { return c.has_register() ? fmt::format("{:#x}", c.context.registers[c.key.register_index]) : kNotCollected; },
    Aspect::kAscending, [](C c) { return c.context.registers[c.key.register_index]; }};
constexpr Aspect kOfPrediction{[](C c) -> uint64_t { return IndexOf(c.context.prediction); },
    [](C c) -> std::string { return std::array{"N/A", "N", "Y"}[IndexOf(c.context.prediction)]; }};
constexpr Aspect kOfAbort{[](C c) -> uint64_t { return c.context.aborted; },
    [](C c) -> std::string { return c.context.aborted ? "A" : "."; }};
constexpr Aspect kOfTransaction{[](C c) -> uint64_t { return c.context.in_transaction; },
    [](C c) -> std::string { return c.context.in_transaction ? "T" : "."; }};
constexpr Aspect kOfAccess{[](C c) { return HashText(MemoryAccessText(c.key.kind, c.context.data_source)); },
    [](C c) { return MemoryAccessText(c.key.kind, c.context.data_source); }};
constexpr Aspect kOfState{[](C c) -> uint64_t { return IndexOf(c.context.wait.state); },
    [](C c) { return std::string(c.context.wait.state == ThreadState::kNone ? "-" : kThreadStateNames[IndexOf(c.context.wait.state)]); },
    Aspect::kAscending};
template <StringId Wait::*kText>
constexpr Aspect kOfWait{[](C c) { return c.names.HashOf(c.context.wait.*kText); },
    [](C c) { return TextOr(c, c.context.wait.*kText, "-"); }};

// Which frame a key speaks of. Only keys of kEachFrame differ between the frames of one sample.
enum KeyPlace { kOfSample, kEachFrame, kBranchSource, kDataAddress, kParentFrame };

struct KeyDescriptor {
  SortKey::Kind kind;
  std::string_view name;
  std::string_view title;
  const Aspect& aspect;
  KeyPlace place = kOfSample;
  bool Needs::*need = nullptr;
  Mode mode = Mode::kNormal;  // Unless it is kNormal, the only mode that has the key.
};

// An abbreviation means the first name that it fits.
constexpr KeyDescriptor kKeys[] = {
    {kPid, "pid", "Pid:Command", kOfProcess},
    {kComm, "comm", "Command", kOfComm},
    {kDso, "dso", "Shared Object", kOfModule, kEachFrame},
    {kSymbol, "symbol", "Symbol", kOfSymbol, kEachFrame, &Needs::functions},
    {kTid, "tid", "Tid:Command", kOfThread, kOfSample, &Needs::threads},
    {kParent, "parent", "Parent symbol", kOfParent, kParentFrame, &Needs::stacks},
    {kCpu, "cpu", "CPU", kOfCpu, kOfSample, &Needs::cpus},
    {kCgroup, "cgroup", "Cgroup", kOfCgroup, kOfSample, &Needs::cgroups},
    {kSrcline, "srcline", "Source:Line", kOfLine, kEachFrame, &Needs::call_sites},
    {kSrcfile, "srcfile", "Source File", kOfFile, kEachFrame, &Needs::call_sites},
    {kAddress, "addr", "Address", kOfAddress, kEachFrame, &Needs::addresses},
    {kTime, "time", "Time", kOfTime, kOfSample, &Needs::times},
    {kSymbolSize, "symbol_size", "Symbol size", kOfSymbolSize, kEachFrame, &Needs::functions},
    {kDsoSize, "dso_size", "DSO size", kOfModuleSize, kEachFrame},
    {kLevel, "level", "Level", kOfLevel, kEachFrame},
    {kLanguage, "language", "Language", kOfLanguage, kEachFrame},
    {kCommandLine, "cmdline", "Command Line", kOfCommandLine, kOfSample, &Needs::command_lines},
    {kLocalWeight, "local_weight", "Local Weight", kOfWeight, kOfSample, &Needs::weights},
    {kWeight, "weight", "Weight", kOfWeight, kOfSample, &Needs::weights},
    {kRegister, "reg.NAME", "", kOfRegister},
    {kDsoFrom, "dso_from", "Source Shared Object", kOfModule, kBranchSource, nullptr, Mode::kBranch},
    {kDsoTo, "dso_to", "Target Shared Object", kOfModule, kEachFrame, nullptr, Mode::kBranch},
    {kSymbolFrom, "symbol_from", "Source Symbol", kOfSymbol, kBranchSource, nullptr, Mode::kBranch},
    {kSymbolTo, "symbol_to", "Target Symbol", kOfSymbol, kEachFrame, nullptr, Mode::kBranch},
    {kSrclineFrom, "srcline_from", "From Source:Line", kOfLine, kBranchSource, &Needs::call_sites, Mode::kBranch},
    {kSrclineTo, "srcline_to", "To Source:Line", kOfLine, kEachFrame, &Needs::call_sites, Mode::kBranch},
    {kAddressFrom, "addr_from", "Source Address", kOfOffset, kBranchSource, &Needs::addresses, Mode::kBranch},
    {kAddressTo, "addr_to", "Target Address", kOfOffset, kEachFrame, &Needs::addresses, Mode::kBranch},
    {kMispredict, "mispredict", "Branch Mispredicted", kOfPrediction, kOfSample, nullptr, Mode::kBranch},
    {kAbort, "abort", "Transaction abort", kOfAbort, kOfSample, nullptr, Mode::kBranch},
    {kInTransaction, "in_tx", "Branch in transaction", kOfTransaction, kOfSample, nullptr, Mode::kBranch},
    {kCycles, "cycles", "Basic Block Cycles", kOfCycles, kOfSample, nullptr, Mode::kBranch},
    {kSymbolData, "symbol_daddr", "Data Symbol", kOfData, kDataAddress, &Needs::addresses, Mode::kMemory},
    {kDsoData, "dso_daddr", "Data Object", kOfModule, kDataAddress, nullptr, Mode::kMemory},
    {kLocked, "locked", "Locked", kOfAccess, kOfSample, nullptr, Mode::kMemory},
    {kTlb, "tlb", "TLB access", kOfAccess, kOfSample, nullptr, Mode::kMemory},
    {kMemoryLevel, "mem", "Memory access", kOfAccess, kOfSample, nullptr, Mode::kMemory},
    {kSnoop, "snoop", "Snoop", kOfAccess, kOfSample, nullptr, Mode::kMemory},
    {kState, "state", "State", kOfState},
    {kWaker, "waker", "Waker", kOfWait<&Wait::waker>},
    {kWakerStack, "waker_stack", "Waker's Stack", kOfWait<&Wait::waker_stack>},
    {kLock, "lock", "Lock", kOfWait<&Wait::lock>},
};
// clang-format on
static_assert(std::size(kKeys) == IndexOf(kLock) + 1 &&
                  std::all_of(std::begin(kKeys), std::end(kKeys),
                              [](const KeyDescriptor& key) { return &key == &kKeys[IndexOf(key.kind)]; }),
              "each SortKey::Kind needs its row, in order");

constexpr std::string_view kRegisterPrefix = "reg.";

// In the order of Measure.
constexpr std::array<std::string_view, 10> kMeasureNames{"overhead",
                                                         "overhead_children",
                                                         "overhead_sys",
                                                         "overhead_us",
                                                         "overhead_guest_sys",
                                                         "overhead_guest_us",
                                                         "sample",
                                                         "period",
                                                         "waits",
                                                         "longest"};
constexpr std::array<std::string_view, 10> kMeasureTitles{
    "Overhead", "Children", "sys", "usr", "guest sys", "guest usr", "Samples", "Period", "Waits", "Longest"};

const KeyDescriptor& DescriptorOf(SortKey::Kind kind) { return kKeys[IndexOf(kind)]; }
bool Suits(const KeyDescriptor& key, Mode mode) { return key.mode == Mode::kNormal || key.mode == mode; }

KeyCell CellOf(const Names& names, const SortKey& key, const Subject& subject, const Likeness& likeness) {
  return {names, key, subject.context, names[subject.context], FrameFor(names, key.kind, subject), likeness};
}

// What people type who go by a column's title, or by the short form of another key.
std::string WithoutNickname(std::string word) {
  if (word == "self") return "overhead";
  if (word == "children") return "overhead_children";
  if (word == "samples") return "sample";
  if (word.starts_with("sym_")) word.insert(3, "bol");
  return word;
}

Status UnknownColumn(std::string_view word, Mode mode) {
  std::string choices;
  for (const KeyDescriptor& key : kKeys) {
    if (Suits(key, mode)) choices += fmt::format("{}, ", key.name);
  }
  return UsageError("unknown sort key or field '{}'; choose from: {}{}", SafeText(word), choices,
                    fmt::join(kMeasureNames, ", "));
}

}  // namespace

std::string SortKey::Name() const {
  return kind == kRegister ? std::string(kRegisterPrefix) + register_name
                           : std::string(DescriptorOf(kind).name);
}

std::string SortKey::Title() const {
  return kind == kRegister ? Name() : std::string(DescriptorOf(kind).title);
}
bool SortKey::HasLevelMark() const { return DescriptorOf(kind).aspect.has_level_mark; }
bool Needs::*NeedOf(SortKey::Kind kind) { return DescriptorOf(kind).need; }
bool IsFrameKey(SortKey::Kind kind) { return DescriptorOf(kind).place == kEachFrame; }
bool IsLineKey(SortKey::Kind kind) { return NeedOf(kind) == &Needs::call_sites; }

std::string_view MeasureName(Measure measure) { return kMeasureNames[IndexOf(measure)]; }

std::string_view MeasureTitle(Measure measure, const Query& query) {
  return measure == Measure::kOverhead && query.Shows(Measure::kChildren) ? "Self"
                                                                          : kMeasureTitles[IndexOf(measure)];
}

StatusOr<std::variant<Measure, SortKey>> ParseColumnName(std::string_view word, Mode mode) {
  const std::string name = WithoutNickname(Lowercase(word));
  if (name.starts_with(kRegisterPrefix) || name == "reg") {
    const std::string register_name = name.substr(std::min(name.size(), kRegisterPrefix.size()));
    if (register_name.empty() || SafeText(register_name) != register_name)
      return UsageError("the sort key 'reg' needs the name of a register, as in reg.dx");
    return SortKey{.kind = kRegister, .register_name = register_name};
  }
  const KeyDescriptor* in_other_mode = nullptr;
  for (const KeyDescriptor& key : kKeys) {
    if (!key.name.starts_with(name) || key.kind == kRegister) continue;
    if (Suits(key, mode)) return SortKey{.kind = key.kind};
    if (in_other_mode == nullptr) in_other_mode = &key;
  }
  for (size_t i = 0; i < kMeasureNames.size(); ++i) {
    if (kMeasureNames[i].starts_with(name)) return static_cast<Measure>(i);
  }
  if (in_other_mode == nullptr) return UnknownColumn(word, mode);
  return UsageError(
      "the sort key '{}' needs {}", in_other_mode->name,
      in_other_mode->mode == Mode::kBranch ? "branch records: add -b" : "memory samples: add --mem-mode");
}

bool HasKey(std::span<const SortKey> keys, SortKey::Kind kind) {
  return std::any_of(keys.begin(), keys.end(), [kind](const SortKey& key) { return key.kind == kind; });
}

bool HasName(const Names& names, const Function& function) {
  return function.symbol != StringId{} && names[function.symbol] != names[ModuleId{}].name;
}

FrameId FrameFor(const Names& names, SortKey::Kind kind, const Subject& subject) {
  const KeyPlace place = DescriptorOf(kind).place;
  if (place == kBranchSource) return names[subject.context].branch_source;
  if (place == kDataAddress) return names[subject.context].data;
  return place == kParentFrame ? subject.parent : subject.frame;
}

Level LevelOf(const Names& names, ContextId context, FrameId frame) {
  const Level level = names.FunctionOf(frame).level;
  return level == Level::kUnknown && frame != kTruncatedFrame ? names[context].level : level;
}

const Frame& WithLine(const Names& names, FrameId frame) {
  const std::span<const FrameId> inlined = names.InlineFrames(frame);
  return names[inlined.empty() ? frame : inlined.front()];
}

uint64_t KeyValue(const Names& names, const SortKey& key, const Subject& subject, const Likeness& likeness) {
  return DescriptorOf(key.kind).aspect.value(CellOf(names, key, subject, likeness));
}

std::optional<uint64_t> KeyRank(const Names& names, const SortKey& key, const Subject& subject) {
  const Aspect& aspect = DescriptorOf(key.kind).aspect;
  if (aspect.order == Aspect::kByText) return std::nullopt;
  const uint64_t number = aspect.number(CellOf(names, key, subject, {}));
  return aspect.order == Aspect::kAscending ? number : ~number;
}

std::string KeyText(const Names& names, const SortKey& key, const Subject& subject, const Query& query) {
  return DescriptorOf(key.kind).aspect.text(CellOf(names, key, subject, Likeness(query)));
}

uint64_t FunctionValue(const Names& names, FrameId frame, const Query& query, Matching matching) {
  const Likeness likeness(query, matching);
  const uint64_t name = KeyValue(names, {.kind = kSymbol}, {.frame = frame}, likeness);
  return HasKey(query.keys, kDso) ? Mix(name, KeyValue(names, {.kind = kDso}, {.frame = frame}, likeness))
                                  : name;
}

std::vector<SortKey> InFixedOrder(std::span<const SortKey> keys) {
  std::vector<SortKey> kept(keys.begin(), keys.end());
  std::stable_sort(kept.begin(), kept.end(),
                   [](const SortKey& a, const SortKey& b) { return a.kind < b.kind; });
  return kept;
}

uint64_t SamplePart(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                    const Likeness& likeness) {
  uint64_t part = 0;
  for (const SortKey& key : keys) {
    if (!IsFrameKey(key.kind)) part = Mix(part, key.kind, KeyValue(names, key, subject, likeness));
  }
  return part;
}

uint64_t FramePart(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                   const Likeness& likeness) {
  uint64_t part = 0;
  for (const SortKey& key : keys) {
    if (IsFrameKey(key.kind)) part = Mix(part, key.kind, KeyValue(names, key, subject, likeness));
  }
  return part;
}

}  // namespace ptop
