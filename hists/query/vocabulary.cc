#include "hists/query/vocabulary.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/safe_text.h"
#include "base/text.h"

namespace ptop {
namespace {

using enum SortKey::Kind;

struct KeyWords {
  SortKey::Kind kind;
  std::string_view name;
  std::string_view title;
  std::optional<Mode> only_in;
};

constexpr std::string_view kRegisterPrefix = "reg.";

// An abbreviation means the first name that it fits.
constexpr auto kKeyWords = std::to_array<KeyWords>({
    {kPid, "pid", "Pid:Command"},
    {kComm, "comm", "Command"},
    {kDso, "dso", "Shared Object"},
    {kSymbol, "symbol", "Symbol"},
    {kTid, "tid", "Tid:Command"},
    {kParent, "parent", "Parent symbol"},
    {kCpu, "cpu", "CPU"},
    {kCgroup, "cgroup", "Cgroup"},
    {kSrcline, "srcline", "Source:Line"},
    {kSrcfile, "srcfile", "Source File"},
    {kAddress, "addr", "Address"},
    {kTime, "time", "Time"},
    {kSymbolSize, "symbol_size", "Symbol size"},
    {kDsoSize, "dso_size", "DSO size"},
    {kLevel, "level", "Level"},
    {kLocalWeight, "local_weight", "Local Weight"},
    {kWeight, "weight", "Weight"},
    {kRegister, "reg.NAME", ""},
    {kDsoFrom, "dso_from", "Source Shared Object", Mode::kBranch},
    {kDsoTo, "dso_to", "Target Shared Object", Mode::kBranch},
    {kSymbolFrom, "symbol_from", "Source Symbol", Mode::kBranch},
    {kSymbolTo, "symbol_to", "Target Symbol", Mode::kBranch},
    {kSrclineFrom, "srcline_from", "From Source:Line", Mode::kBranch},
    {kSrclineTo, "srcline_to", "To Source:Line", Mode::kBranch},
    {kAddressFrom, "addr_from", "Source Address", Mode::kBranch},
    {kAddressTo, "addr_to", "Target Address", Mode::kBranch},
    {kMispredict, "mispredict", "Branch Mispredicted", Mode::kBranch},
    {kAbort, "abort", "Transaction abort", Mode::kBranch},
    {kInTransaction, "in_tx", "Branch in transaction", Mode::kBranch},
    {kCycles, "cycles", "Basic Block Cycles", Mode::kBranch},
    {kSymbolData, "symbol_daddr", "Data Symbol", Mode::kMemory},
    {kDsoData, "dso_daddr", "Data Object", Mode::kMemory},
    {kLocked, "locked", "Locked", Mode::kMemory},
    {kTlb, "tlb", "TLB access", Mode::kMemory},
    {kMemoryLevel, "mem", "Memory access", Mode::kMemory},
    {kSnoop, "snoop", "Snoop", Mode::kMemory},
});

// In the order of Measure.
constexpr std::array<std::string_view, 8> kMeasureNames{
    "overhead",           "overhead_children", "overhead_sys", "overhead_us",
    "overhead_guest_sys", "overhead_guest_us", "sample",       "period"};
constexpr std::array<std::string_view, 8> kMeasureTitles{"Overhead",  "Children",  "sys",     "usr",
                                                         "guest sys", "guest usr", "Samples", "Period"};

const KeyWords& WordsOf(SortKey::Kind kind) {
  return *std::find_if(kKeyWords.begin(), kKeyWords.end(),
                       [kind](const KeyWords& words) { return words.kind == kind; });
}

bool Suits(const KeyWords& words, Mode mode) { return !words.only_in || words.only_in == mode; }

// What people type who go by a column's title, or by the short form of another key.
std::string WithoutNickname(std::string word) {
  if (word == "self") return "overhead";
  if (word == "children") return "overhead_children";
  if (word == "samples") return "sample";
  if (word.starts_with("sym_")) word.insert(3, "bol");
  return word;
}

Status UnknownColumn(std::string_view word, Mode mode) {
  std::string keys;
  for (const KeyWords& words : kKeyWords) {
    if (Suits(words, mode)) keys += fmt::format("{}, ", words.name);
  }
  for (const std::string_view name : kMeasureNames) keys += fmt::format("{}, ", name);
  keys.resize(keys.size() - 2);
  return UsageError("unknown sort key or field '{}'; choose from: {}", SafeText(word), keys);
}

}  // namespace

std::string SortKey::Name() const {
  return kind == kRegister ? std::string(kRegisterPrefix) + register_name : std::string(WordsOf(kind).name);
}

std::string SortKey::Title() const { return kind == kRegister ? Name() : std::string(WordsOf(kind).title); }

bool SortKey::HasLevelMark() const {
  return kind == kSymbol || kind == kSymbolFrom || kind == kSymbolTo || kind == kSymbolData;
}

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
  const KeyWords* in_other_mode = nullptr;
  for (const KeyWords& words : kKeyWords) {
    if (!words.name.starts_with(name) || words.kind == kRegister) continue;
    if (Suits(words, mode)) return SortKey{.kind = words.kind};
    if (in_other_mode == nullptr) in_other_mode = &words;
  }
  for (size_t i = 0; i < kMeasureNames.size(); ++i) {
    if (kMeasureNames[i].starts_with(name)) return static_cast<Measure>(i);
  }
  if (in_other_mode == nullptr) return UnknownColumn(word, mode);
  return UsageError(
      "the sort key '{}' needs {}", in_other_mode->name,
      in_other_mode->only_in == Mode::kBranch ? "branch records: add -b" : "memory samples: add --mem-mode");
}

}  // namespace ptop
