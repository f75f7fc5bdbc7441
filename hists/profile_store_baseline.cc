#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "hists/profile_store_state.h"
#include "hists/tables/run_spreads.h"

namespace ptop {

std::unique_ptr<ProfileStore> ProfileStore::State::StoreOf(const Profile& profile) {
  // The profile is in memory already, so pruning it would save little.
  auto store = std::make_unique<ProfileStore>(
      DescriptionsOf(profile), StoreOptions{.count_instructions = false, .memory_cap = kReportMemoryCap});
  store->Add(profile);
  store->EndInterval(0);
  return store;
}

void ProfileStore::SetBaseline(
    std::shared_ptr<const Profile> baseline) {  // NOLINT(performance-unnecessary-value-param)
  std::unique_ptr<ProfileStore> before;
  std::vector<std::optional<size_t>> counterparts;
  if (baseline) {
    before = State::StoreOf(*baseline);
    for (const EventDescription& event : events())
      counterparts.push_back(CounterpartOf(event, events().size(), before->events()));
  }
  const auto lock = state_->Lock();
  state_->baseline = std::move(before);
  state_->baseline_events = std::move(counterparts);
  state_->LinkNamesToBaseline();
}

void ProfileStore::State::LinkNamesToBaseline() {
  if (!baseline) return;
  names->CompareWith({baseline->state_->names});
  baseline->state_->names->CompareWith({names});
}

ComparedSide ProfileStore::State::SideOf(size_t event, Window window, const EventCounts& counts,
                                         const Weight& whole) const {
  return {.description = events[event],
          .counts = counts,
          .whole = whole,
          .seconds = SecondsIn(window) - absences[event].In(window).period,
          .runs = runs ? runs->size() : 1,
          .provenance = ProvenanceIn(window),
          .start_epoch_nanos = start_epoch_nanos};
}

Comparison ProfileStore::State::Compare(ComparedSide before, ComparedSide after,
                                        std::span<const RowRules> levels, const Query& query) {
  Comparison comparison(std::move(before), std::move(after), query.basis);
  if (!runs && !baseline->state_->runs) return comparison;
  Query every_row = query;
  every_row.window = Window::kSinceStart;
  every_row.children = true;
  const auto spreads = std::make_shared<RunSpreads>();
  const auto add_runs = [&](State& state, RunSpreads::Side side, const EventDescription& compared) {
    while (state.runs && state.run_stores.size() < state.runs->size())
      state.run_stores.push_back(StoreOf((*state.runs)[state.run_stores.size()]));
    for (const std::unique_ptr<ProfileStore>& run : state.run_stores) {
      const std::optional<size_t> event = CounterpartOf(compared, state.events.size(), run->events());
      if (!event) continue;
      const auto run_lock = run->state_->Lock(levels.back().NeedsDebugInfo());
      run->state_->names->CompareWith({names, baseline->state_->names});
      std::vector<RowList> lists;
      for (const RowRules& rules : levels) lists.push_back(run->state_->List(*event, rules, every_row));
      spreads->AddRun(comparison, side, lists);
    }
  };
  add_runs(*baseline->state_, RunSpreads::kBefore, comparison.before().description);
  add_runs(*this, RunSpreads::kAfter, comparison.after().description);
  comparison.SetSpreads(spreads);
  return comparison;
}

}  // namespace ptop
