#include "formats/html/page_event.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/safe_text.h"
#include "formats/html/page_comparison.h"
#include "formats/html/page_steps.h"
#include "formats/html/page_tree.h"
#include "hists/query/stack_filter.h"

namespace ptop {
namespace {

absl::flat_hash_set<StringId> PageCommands(const Names& names, const Profile::Event& event,
                                           StringId Context::*command) {
  absl::flat_hash_set<StringId> commands;
  for (const Profile::Stack& stack : event.stacks) commands.insert(names[stack.context].*command);
  return commands;
}

// Arguments can hold secrets, so only a query that sorts by them gets them.
StringId Context::*PageCommandOf(const Query& query) {
  const auto asks = [](const SortKey& key) { return key.kind == SortKey::Kind::kCommandLine; };
  return std::any_of(query.keys.begin(), query.keys.end(), asks) ? &Context::command_line : &Context::comm;
}

uint64_t PrunedPageSamples(const Profile::Event& event) {
  uint64_t samples = 0;
  for (const Profile::Stack& stack : event.stacks) {
    const std::span<const FrameId> frames = event.FramesOf(stack);
    if (std::find(frames.begin(), frames.end(), kPrunedFrame) != frames.end()) samples += stack.samples;
  }
  return samples;
}

const Profile::Event* PageBaselineOf(const PageInput& input, const Profile::Event& event) {
  const Profile* baseline = input.options.baseline;
  if (baseline == nullptr) return nullptr;
  const std::optional<size_t> old =
      CounterpartOf(event.description, input.profile.events.size(), DescriptionsOf(*baseline));
  return old && baseline->events[*old].counts.period + baseline->events[*old].counts.filtered > 0
             ? &baseline->events[*old]
             : nullptr;
}

void AddPageStacks(const Profile::Event& event, bool is_baseline, PagePaths& paths,
                   std::vector<PageStack>& stacks) {
  stacks.reserve(stacks.size() + event.stacks.size());
  for (const Profile::Stack& stack : event.stacks) {
    stacks.push_back({paths.Of(stack.context, event.FramesOf(stack)),
                      is_baseline ? PageFigures{0, 0, stack.period, stack.samples}
                                  : PageFigures{stack.period, stack.samples, 0, 0}});
    stacks.back().path.is_baseline = is_baseline;
  }
}

// The table that a text report by function would show.
Table PageTable(const PageInput& input, size_t event) {
  Query query = input.query;
  query.keys = {{SortKey::Kind::kSymbol}};
  query.fields = {{.measure = query.MainMeasure()}, {.is_key = true}};
  query.order = {query.fields.front()};
  query.children |= input.options.baseline != nullptr;
  query.hierarchy = query.side_by_side = false;
  query.percent_limit = 0;
  query.max_rows = input.options.baseline == nullptr ? 1 : 0;
  return input.store.Snapshot(event, query);
}

// What shares are taken of. It includes what a filter has left out, unless they are relative.
PageFigures PageWholeOf(const Table& table) {
  const TableEvent& now = table.events.front();
  const TableEvent old = table.has_baseline ? table.baseline_events.front() : TableEvent();
  return {WholeCount(now.period), WholeCount(now.samples), WholeCount(old.period), WholeCount(old.samples)};
}

nlohmann::json PageTimeline(const PageInput& input, size_t event, PagePathShape shape,
                            PageFunctions& functions, PageTree& tree) {
  const Query& query = input.query;
  nlohmann::json steps;
  input.store.VisitLog(event, query, [&](const SampleLog& log, const Names& names) {
    StackFilter filter(names, StackRulesOf(query, Matching::kAsShown));
    PagePaths paths(names, shape, functions);
    std::vector<uint32_t> nodes;
    for (const SampleLog::Stack& stack : log.stacks()) {
      const FilteredStack filtered = filter.Read(stack.context, log.FramesOf(stack));
      if (filter.Counts(filtered, query.children)) {
        nodes.push_back(tree.Place(paths.Of(stack.context, filtered.frames)));
      } else {
        const bool in_total = !query.relative && filtered.verdict != FilteredStack::Verdict::kDiscarded;
        nodes.push_back(in_total ? kOnlyInTotal : kNotEvenInTotal);
      }
    }
    steps = PageSteps(log, nodes, input.options.most_cells);
  });
  return steps;
}

}  // namespace

nlohmann::json PageEvent(const PageInput& input, size_t index, PageFunctions& functions) {
  const Names& names = *input.profile.names;
  const Profile::Event& event = input.profile.events[index];
  const Profile* baseline = input.options.baseline;
  const Profile::Event* old = PageBaselineOf(input, event);
  const bool compared = old != nullptr;
  StringId Context::*const named_by = PageCommandOf(input.query);
  const absl::flat_hash_set<StringId> commands = PageCommands(names, event, named_by);
  const bool by_command =
      commands.size() > 1 && (!compared || PageCommands(*baseline->names, *old, named_by).size() > 1);
  const PagePathShape shape = {.command = by_command ? named_by : nullptr,
                               .marks_blocked = event.description.name == kWallEvent,
                               .lifts_blocked = !input.query.filter.hide_user};

  PagePaths paths(names, shape, functions);
  PagePaths old_paths(compared ? *baseline->names : names, shape, functions);
  std::vector<PageStack> stacks;
  AddPageStacks(event, false, paths, stacks);
  if (compared) AddPageStacks(*old, true, old_paths, stacks);
  const std::string_view command = commands.size() == 1 ? names[*commands.begin()] : "";
  const uint32_t root = functions.Add(command.empty() ? "all" : SafeText(command), "", PageKind::kProcess);
  PageTree tree(root, functions.Add("[omitted]", "", PageKind::kMarker), stacks, input.options.most_frames);
  const std::vector<PageFunctionSums> sums = SumByFunction(stacks);

  nlohmann::json json = {
      {"name", SafeText(event.description.name)},
      {"unit", UnitName(event.description.unit)},
      {"seconds", static_cast<double>(input.profile.duration_nanos) / kNanosPerSecond},
      {"old_seconds", compared ? static_cast<double>(baseline->duration_nanos) / kNanosPerSecond : 0},
      {"cpu_seconds", static_cast<double>(event.counts.cpu_nanos) / kNanosPerSecond},
      {"caveats", CaveatsOf(event.counts)},
      {"omitted", tree.shortened_samples()},
      {"pruned", PrunedPageSamples(event)},
      {"whole", SumOfAll(stacks)},
      {"function_self", PageFigureColumns(sums, &PageFunctionSums::self, compared)},
      {"function_total", PageFigureColumns(sums, &PageFunctionSums::total, compared)}};
  if (compared || input.query.filter != Filter()) {
    const Table table = PageTable(input, index);
    json["whole"] = PageWholeOf(table);
    if (compared) json["comparison"] = PageComparison(table, sums, functions);
  }
  // Verdicts are on the whole of a profile, so a comparison has no timeline.
  if (!compared && input.query.window == Window::kSinceStart)
    json["steps"] = PageTimeline(input, index, shape, functions, tree);
  json.update(tree.Json(compared));
  return json;
}

}  // namespace ptop
