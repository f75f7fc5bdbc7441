#include "formats/html/page_data.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/time/time.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/local_time.h"
#include "base/safe_text.h"
#include "formats/html/page_functions.h"
#include "formats/html/page_tree.h"

namespace ptop {
namespace {

absl::flat_hash_set<StringId> PageCommands(const Names& names, const Profile::Event& event) {
  absl::flat_hash_set<StringId> commands;
  for (const Profile::Stack& stack : event.stacks) commands.insert(names[stack.context].comm);
  return commands;
}

uint64_t PrunedPageSamples(const Profile::Event& event) {
  uint64_t samples = 0;
  for (const Profile::Stack& stack : event.stacks) {
    const std::span<const FrameId> frames = event.FramesOf(stack);
    if (std::find(frames.begin(), frames.end(), kPrunedFrame) != frames.end()) samples += stack.samples;
  }
  return samples;
}

const Profile::Event* PageBaselineOf(const Profile& profile, const Profile::Event& event,
                                     const Profile* baseline) {
  if (baseline == nullptr) return nullptr;
  const std::optional<size_t> old =
      CounterpartOf(event.description, profile.events.size(), DescriptionsOf(*baseline));
  return old ? &baseline->events[*old] : nullptr;
}

// `by_command` gives each command a frame of its own under the root.
void AddPageStacks(const Names& names, const Profile::Event& event, bool is_baseline, bool by_command,
                   PageFunctions& functions, PageTree& tree) {
  absl::flat_hash_map<StringId, uint32_t> commands;
  std::vector<uint32_t> path;
  for (const Profile::Stack& stack : event.stacks) {
    path.clear();
    if (by_command) {
      const auto [command, is_new] = commands.try_emplace(names[stack.context].comm);
      if (is_new) command->second = functions.Add(SafeText(names[command->first]), "", PageKind::kProcess);
      path.push_back(command->second);
    }
    const std::span<const FrameId> frames = event.FramesOf(stack);
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
      path.push_back(functions.Of(names, *frame));
    tree.Add(path, is_baseline ? PageTree::Figures{0, 0, stack.period, stack.samples}
                               : PageTree::Figures{stack.period, stack.samples, 0, 0});
  }
}

nlohmann::json PageEvent(const Profile& profile, const Profile::Event& event, const PageOptions& options,
                         PageFunctions& functions) {
  const Profile* baseline = options.baseline;
  const Profile::Event* old = PageBaselineOf(profile, event, baseline);
  const absl::flat_hash_set<StringId> commands = PageCommands(*profile.names, event);
  const bool by_command =
      commands.size() > 1 && (old == nullptr || PageCommands(*baseline->names, *old).size() > 1);
  const std::string_view command = commands.size() == 1 ? (*profile.names)[*commands.begin()] : "";
  PageTree tree(functions.Add(command.empty() ? "all" : SafeText(command), "", PageKind::kProcess));
  AddPageStacks(*profile.names, event, false, by_command, functions, tree);
  if (old != nullptr) AddPageStacks(*baseline->names, *old, true, by_command, functions, tree);
  const uint64_t omitted = tree.Thin(options.most_frames, functions.Add("[omitted]", "", PageKind::kMarker));

  nlohmann::json json = tree.Json(old != nullptr);
  json.update(
      {{"name", SafeText(event.description.name)},
       {"unit", UnitName(event.description.unit)},
       {"seconds", static_cast<double>(profile.duration_nanos) / kNanosPerSecond},
       {"old_seconds", old == nullptr ? 0 : static_cast<double>(baseline->duration_nanos) / kNanosPerSecond},
       {"cpu_seconds", static_cast<double>(event.counts.cpu_nanos) / kNanosPerSecond},
       {"caveats", CaveatsOf(event.counts)},
       {"omitted", omitted},
       {"pruned", PrunedPageSamples(event)}});
  return json;
}

}  // namespace

std::string PageData(const Profile& profile, const PageOptions& options) {
  const bool compared = options.baseline != nullptr;
  PageFunctions functions(compared, options.name_style);
  nlohmann::json page = {{"title", SafeText(options.title)}, {"compared", compared}};
  if (profile.start_epoch_nanos != 0) {
    page["started"] = FormatLocalTime("%F %T %Z", absl::FromUnixNanos(profile.start_epoch_nanos));
  }
  nlohmann::json events;
  for (const Profile::Event& event : profile.events) {
    if (!event.stacks.empty() || event.counts.lost != 0 || event.counts.dropped != 0)
      events.push_back(PageEvent(profile, event, options, functions));
  }
  if (events.empty()) {
    events.push_back(PageEvent(profile, profile.events.empty() ? Profile::Event() : profile.events[0],
                               options, functions));
  }
  page["events"] = std::move(events);
  page["functions"] = functions.Json();
  return page.dump();
}

}  // namespace ptop
