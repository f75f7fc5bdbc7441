#include "formats/html/page_data.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/time/time.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/clock.h"
#include "base/safe_text.h"
#include "hists/table.h"

namespace ptop {
namespace {

// As in model.js.
enum class PageKind : uint8_t { kUser, kKernel, kInlined, kJit, kMarker, kProcess };

// One entry for each name that the page shows. Across two profiles the module is no part of that, as a
// rebuilt program may have another file name.
class PageFunctions {
 public:
  explicit PageFunctions(bool by_name_alone) : by_name_alone_(by_name_alone) {}

  uint32_t Add(std::string name, const std::string& module, PageKind kind) {
    const auto [place, is_new_module] = module_numbers_.try_emplace(module, modules_.size());
    if (is_new_module) modules_.push_back(SafeText(module));
    const auto key = by_name_alone_
                         ? std::tuple(name, 0U, kind == PageKind::kInlined ? PageKind::kUser : kind)
                         : std::tuple(name, place->second, kind);
    const auto [found, is_new] = numbers_.try_emplace(key, names_.size());
    if (is_new) {
      names_.push_back(std::move(name));
      module_of_.push_back(place->second);
      kinds_.push_back(static_cast<int>(kind));
    }
    return found->second;
  }

  uint32_t Of(const Names& names, FrameId frame) {
    const FunctionId id = names[frame].function;
    const auto [found, is_new] = known_.try_emplace(std::pair(&names, id), 0);
    if (!is_new) return found->second;
    const Function& function = names[id];
    const bool is_marker = frame <= kPrunedFrame;
    const std::string module = is_marker ? "" : names[function.module].name;
    return found->second =
               Add(FunctionName(names, id), module, is_marker ? PageKind::kMarker : KindOf(function, module));
  }

  nlohmann::json Json() const {
    return {{"names", names_}, {"modules", modules_}, {"module", module_of_}, {"kind", kinds_}};
  }

 private:
  static PageKind KindOf(const Function& function, const std::string& module) {
    if (function.inlined) return PageKind::kInlined;
    if (function.level == Level::kKernel || function.level == Level::kGuestKernel) return PageKind::kKernel;
    return module.starts_with("[JIT]") ? PageKind::kJit : PageKind::kUser;
  }

  bool by_name_alone_;
  absl::flat_hash_map<std::pair<const Names*, FunctionId>, uint32_t> known_;
  absl::flat_hash_map<std::tuple<std::string, uint32_t, PageKind>, uint32_t> numbers_;
  absl::flat_hash_map<std::string, uint32_t> module_numbers_;
  std::vector<std::string> names_, modules_;
  std::vector<uint32_t> module_of_;
  std::vector<int> kinds_;
};

// An event's stacks, and its baseline's, merged from the root. A parent comes before its children.
class PageTree {
 public:
  // `by_command` gives each command a frame of its own under the root.
  PageTree(PageFunctions& functions, std::string root_name, bool by_command, bool compared)
      : functions_(functions), by_command_(by_command), self_(compared ? 4 : 2, std::vector<uint64_t>(1)) {
    function_.push_back(functions.Add(std::move(root_name), "", PageKind::kProcess));
  }

  void Add(const Names& names, const Profile::Event& event, bool is_baseline) {
    const size_t column = is_baseline ? 2 : 0;
    absl::flat_hash_map<StringId, uint32_t> command_nodes;
    for (const Profile::Stack& stack : event.stacks) {
      const StringId command = names[stack.context].comm;
      const auto [start, is_new] = command_nodes.try_emplace(command, 0);
      if (is_new && by_command_)
        start->second = Child(0, functions_.Add(SafeText(names[command]), "", PageKind::kProcess));
      uint32_t node = start->second;
      const std::span<const FrameId> frames = event.FramesOf(stack);
      for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
        node = Child(node, functions_.Of(names, *frame));
      self_[column][node] += stack.period;
      self_[column + 1][node] += stack.samples;
    }
  }

  nlohmann::json Json() const { return {{"up", up_}, {"func", function_}, {"self", self_}}; }

 private:
  uint32_t Child(uint32_t parent, uint32_t function) {
    const auto [found, is_new] = children_.try_emplace(uint64_t{parent} << 32 | function, up_.size());
    if (is_new) {
      up_.push_back(found->second - parent);
      function_.push_back(function);
      for (std::vector<uint64_t>& column : self_) column.push_back(0);
    }
    return found->second;
  }

  PageFunctions& functions_;
  bool by_command_;
  absl::flat_hash_map<uint64_t, uint32_t> children_;
  std::vector<uint32_t> up_ = {0};  // How far back the parent is, which is mostly 1 and so short to write.
  std::vector<uint32_t> function_;
  std::vector<std::vector<uint64_t>> self_;  // Period and samples, then the baseline's.
};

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
  for (const Profile::Event& old : baseline->events) {
    if (old.description.name == event.description.name) return &old;
  }
  return profile.events.size() == 1 && baseline->events.size() == 1 ? &baseline->events[0] : nullptr;
}

nlohmann::json PageEvent(const Profile& profile, const Profile::Event& event, const Profile* baseline,
                         PageFunctions& functions) {
  const Profile::Event* old = PageBaselineOf(profile, event, baseline);
  const absl::flat_hash_set<StringId> commands = PageCommands(*profile.names, event);
  const bool by_command =
      commands.size() > 1 && (old == nullptr || PageCommands(*baseline->names, *old).size() > 1);
  const std::string_view command = commands.size() == 1 ? (*profile.names)[*commands.begin()] : "";
  PageTree tree(functions, command.empty() ? "all" : SafeText(command), by_command, old != nullptr);
  if (!event.stacks.empty()) tree.Add(*profile.names, event, false);
  if (old != nullptr && !old->stacks.empty()) tree.Add(*baseline->names, *old, true);
  nlohmann::json json = tree.Json();
  json.update(
      {{"name", SafeText(event.description.name)},
       {"period_is_time", event.description.period_is_time},
       {"seconds", static_cast<double>(profile.duration_nanos) / kNanosPerSecond},
       {"old_seconds", old == nullptr ? 0 : static_cast<double>(baseline->duration_nanos) / kNanosPerSecond},
       {"lost", event.counts.lost},
       {"dropped", event.counts.dropped},
       {"truncated", event.counts.truncated},
       {"pruned", PrunedPageSamples(event)}});
  return json;
}

}  // namespace

std::string PageData(const Profile& profile, const std::string& title, const Profile* baseline) {
  PageFunctions functions(baseline != nullptr);
  nlohmann::json page = {{"title", SafeText(title)}, {"compared", baseline != nullptr}};
  if (profile.start_epoch_nanos != 0) {
    page["started"] =
        absl::FormatTime("%F %T %Z", absl::FromUnixNanos(profile.start_epoch_nanos), absl::LocalTimeZone());
  }
  nlohmann::json events;
  for (const Profile::Event& event : profile.events) {
    if (!event.stacks.empty() || event.counts.lost != 0)
      events.push_back(PageEvent(profile, event, baseline, functions));
  }
  if (events.empty()) {
    events.push_back(PageEvent(profile, profile.events.empty() ? Profile::Event() : profile.events[0],
                               baseline, functions));
  }
  page["events"] = std::move(events);
  page["functions"] = functions.Json();
  return page.dump();
}

}  // namespace ptop
