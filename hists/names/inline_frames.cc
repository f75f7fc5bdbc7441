#include "hists/names/inline_frames.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "hists/names/code_inspector.h"

namespace ptop {
namespace {

std::vector<FrameId> InternInlineFrames(Names& names, const Frame& frame,
                                        const std::vector<SourceFrame>& found) {
  const Function& outer = names[frame.function];
  std::vector<FrameId> frames;
  for (const SourceFrame& source : found) {
    const bool inlined = &source != &found.back();
    if (inlined && source.symbol.empty()) continue;
    const FunctionId function = inlined ? names.Intern(Function{.module = outer.module,
                                                                .symbol = names.Intern(source.symbol),
                                                                .level = outer.level,
                                                                .inlined = true})
                                        : frame.function;
    frames.push_back(names.Intern(Frame{function, frame.address, names.Intern(source.file), source.line}));
  }
  return frames;
}

}  // namespace

uint32_t LookUpInlineFrames(Names& names, uint32_t first) {
  const auto end = static_cast<uint32_t>(names.frame_count());
  std::vector<std::tuple<ModuleId, ElfAddress, FrameId>> awaiting;
  for (uint32_t index = first; index < end; ++index) {
    const FrameId frame{index};
    if (names.AwaitsDebugInfo(frame))
      awaiting.emplace_back(names.FunctionOf(frame).module, names[frame].address, frame);
  }
  // Neighbours share a compilation unit.
  std::sort(awaiting.begin(), awaiting.end());
  for (const auto& [module, address, frame] : awaiting) {
    const std::shared_ptr<CodeInspector> inspector = names[module].inspector.lock();
    const std::vector<SourceFrame> found =
        inspector ? inspector->FramesAt(address) : std::vector<SourceFrame>();
    names.SetInlineFrames(frame, InternInlineFrames(names, names[frame], found));
  }
  return end;
}

}  // namespace ptop
