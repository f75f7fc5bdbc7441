#include "formats/folded.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/safe_text.h"
#include "hists/query/sort_keys.h"

namespace ptop {
namespace {

std::string WithoutSemicolons(std::string text) {
  std::replace(text.begin(), text.end(), ';', ':');
  return text;
}

std::string FoldedFrame(const Names& names, FunctionId id, NameStyle style) {
  const Function& function = names[id];
  std::string text = WithoutSemicolons(FunctionName(names, id, style));
  if (function.inlined) return text + "_[i]";
  return function.level == Level::kKernel || function.level == Level::kGuestKernel ? text + "_[k]" : text;
}

}  // namespace

std::string ToFolded(const Profile& profile, size_t event, NameStyle style) {
  const Names& names = *profile.names;
  const Profile::Event& stacks = profile.events[event];
  absl::flat_hash_map<FunctionId, std::string> frame_texts;
  // Stacks that differ only in what a line does not show, such as a thread or an address, add up.
  absl::flat_hash_map<std::string, uint64_t> periods;
  std::string line;
  for (const Profile::Stack& stack : stacks.stacks) {
    const std::string_view comm = names[names[stack.context].comm];
    line = WithoutSemicolons(SafeText(comm.empty() ? "[unknown]" : comm));
    const std::span<const FrameId> frames = stacks.FramesOf(stack);
    // A stack that was read from this format starts with that name already.
    const Function& root = names.FunctionOf(frames.back());
    const bool starts_with_it = root.module == ModuleId{} && root.symbol == names[stack.context].comm;
    if (starts_with_it) line.clear();
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      const auto [text, added] = frame_texts.try_emplace(names[*frame].function);
      if (added) text->second = FoldedFrame(names, text->first, style);
      line.append(line.empty() ? "" : ";").append(text->second);
    }
    periods[line] += stack.period;
  }

  std::vector<std::pair<std::string_view, uint64_t>> lines(periods.begin(), periods.end());
  std::sort(lines.begin(), lines.end());
  size_t bytes = 0;
  for (const auto& [text, period] : lines) bytes += text.size() + fmt::format_int(period).size() + 2;
  std::string out;
  out.reserve(bytes);
  for (const auto& [text, period] : lines)
    out.append(text).append(" ").append(fmt::format_int(period).c_str()) += '\n';
  return out;
}

}  // namespace ptop
