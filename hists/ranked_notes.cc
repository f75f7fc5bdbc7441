#include "hists/ranked_notes.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "base/safe_text.h"
#include "hists/names/identity.h"
#include "hists/query/stack_filter.h"

namespace ptop {
namespace {

// What the samples have of the things that a filter can list, as hashes.
class ListableValues {
 public:
  enum class Kind { kComm, kDso, kSymbol, kPid, kTid, kCpu };

  ListableValues(const Names& names, const Filter& filter) {
    if (!filter.comms.empty() || !filter.pids.empty() || !filter.tids.empty() || !filter.cpus.empty())
      AddContexts(names);
    if (!filter.dsos.empty() || !filter.symbols.empty()) AddFrames(names, filter);
  }

  bool Has(Kind kind, const std::string& name) const { return values_.contains(Mix(HashText(name), kind)); }
  bool Has(Kind kind, int number) const { return values_.contains(Mix(number, kind)); }

 private:
  void AddContexts(const Names& names) {
    for (uint32_t index = 0; index < names.context_count(); ++index) {
      const Context& context = names[ContextId{index}];
      values_.insert({Mix(names.HashOf(context.comm), Kind::kComm), Mix(context.pid, Kind::kPid),
                      Mix(context.tid, Kind::kTid), Mix(context.cpu, Kind::kCpu)});
    }
  }

  void AddFrames(const Names& names, const Filter& filter) {
    for (uint32_t index = 0; index < names.frame_count(); ++index) {
      const FunctionId function = names[FrameId{index}].function;
      if (!filter.symbols.empty() && functions_.insert(function).second) {
        for (const std::string& spelling : SpellingsOf(names, function))
          values_.insert(Mix(HashText(spelling), Kind::kSymbol));
      }
      if (filter.dsos.empty() || !modules_.insert(names[function].module).second) continue;
      for (const std::string_view name : NamesInFilters(names[names[function].module]))
        values_.insert(Mix(HashText(name), Kind::kDso));
    }
  }

  absl::flat_hash_set<uint64_t> values_;
  absl::flat_hash_set<ModuleId> modules_;
  absl::flat_hash_set<FunctionId> functions_;
};

void AddUnmatchedNotes(const Table& table, std::vector<Note>& notes) {
  constexpr size_t kMostNamed = 5;
  const Filter& filter = table.query.filter;
  const ListableValues present(*table.names, filter);
  const auto check = [&](std::string_view option, std::string_view key, ListableValues::Kind kind,
                         const auto& list) {
    std::vector<std::string> missing;
    for (const auto& item : list) {
      if (!present.Has(kind, item)) missing.push_back(SafeText(fmt::format("'{}'", item)));
    }
    if (missing.empty()) return;
    const double percent = 100.0 * missing.size() / list.size();
    const std::string more =
        missing.size() > kMostNamed ? fmt::format(" and {} more", missing.size() - kMostNamed) : "";
    missing.resize(std::min(missing.size(), kMostNamed));
    notes.emplace_back(fmt::format("{}: nothing matches {}{}; without it, -s {} lists what there is", option,
                                   fmt::join(missing, ", "), more, key),
                       percent, std::string(option));
  };
  using enum ListableValues::Kind;
  check("--comms", "comm", kComm, filter.comms);
  check("--dsos", "dso", kDso, filter.dsos);
  check("--symbols", "symbol", kSymbol, filter.symbols);
  check("--pid", "pid", kPid, filter.pids);
  check("--tid", "tid", kTid, filter.tids);
  check("--cpu", "cpu", kCpu, filter.cpus);
}

}  // namespace

std::vector<Note> RankedNotes(std::vector<Note> notes, const Table& table) {
  if (table.HasSamples()) AddUnmatchedNotes(table, notes);
  for (Note& note : notes) {
    if (note.percent != Note::kUnsampledPart) continue;
    const bool measured = !table.events.empty() && table.events.front().counts.cpu_nanos != 0;
    note.percent = measured ? table.events.front().counts.unsampled_percent() : Note::kUnmeasured;
  }
  std::stable_sort(notes.begin(), notes.end(),
                   [](const Note& a, const Note& b) { return a.percent > b.percent; });
  return notes;
}

}  // namespace ptop
