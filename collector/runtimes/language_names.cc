#include "collector/runtimes/language_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace ptop {
namespace {

// A target chooses its lines, and each is a frame to look through.
constexpr size_t kMostCachedLines = 64;

}  // namespace

FrameId LanguageNames::FrameOf(const Origin& origin, const LanguageFunction& function, uint32_t line) {
  auto& frames = function.frames_;
  if (std::exchange(function.generation_, generation_) != generation_) frames.clear();
  const auto known =
      std::find_if(frames.begin(), frames.end(), [line](const auto& entry) { return entry.first == line; });
  if (known != frames.end()) return known->second;

  Names& names = store_.names();
  Frame frame;
  if (frames.empty()) {
    const std::string& file = function.file();
    const ModuleId module = names.Intern(
        Module{.name = file.empty() ? fmt::format("[{}]", origin.language) : std::string(BaseName(file)),
               .path = file,
               .kind = Module::Kind::kSource,
               .language = std::string(origin.language),
               .inspector = origin.sources});
    frame = {
        .function = names.Intern(Function{
            .module = module, .symbol = names.Intern(function.name()), .start = {function.first_line()}}),
        .file = names.Intern(file)};
  } else {
    frame = names[frames.front().second];
  }
  frame.line = line;
  if (frames.size() == kMostCachedLines) frames.pop_back();
  return frames.emplace_back(line, names.Intern(frame)).second;
}

FrameId LanguageNames::UnknownFrame(const Origin& origin) {
  return FrameOf(origin, LanguageFunction("[unknown]", "", 0), 0);
}

}  // namespace ptop
