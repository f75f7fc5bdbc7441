#include "hists/query/blocking_call.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace ptop {
namespace {

bool IsCLibrary(std::string_view module) {
  constexpr std::array<std::string_view, 5> kStarts{"libc.", "libc-", "libpthread", "librt.", "ld-musl"};
  return std::ranges::any_of(kStarts, [module](std::string_view start) { return module.starts_with(start); });
}

// After a tail call from a thread's own function, these stand right above the call.
bool StartsAThread(std::string_view symbol) {
  symbol.remove_prefix(std::min(symbol.find_first_not_of('_'), symbol.size()));
  return symbol.starts_with("libc_start") || symbol.starts_with("clone") || symbol == "start_thread" ||
         symbol == "start";
}

}  // namespace

size_t FirstUserFrame(const Names& names, std::span<const FrameId> frames) {
  const auto is_kernel = [&](FrameId frame) { return names.FunctionOf(frame).level == Level::kKernel; };
  return std::ranges::find_if_not(frames, is_kernel) - frames.begin();
}

size_t FirstProgramFrame(const Names& names, std::span<const FrameId> frames) {
  size_t place = FirstUserFrame(names, frames);
  while (place < frames.size() && IsCLibrary(names[names.FunctionOf(frames[place]).module].name)) ++place;
  return place;
}

size_t BlockingFrame(const Names& names, std::span<const FrameId> frames) {
  size_t call = FirstUserFrame(names, frames);
  if (call == frames.size() || frames[call] <= kPrunedFrame) return 0;
  for (size_t place = call, end = FirstProgramFrame(names, frames); place < end; ++place) {
    const Function& function = names.FunctionOf(frames[place]);
    if (StartsAThread(names[function.symbol])) break;
    if (function.symbol != StringId{} && !function.inlined) call = place;
  }
  return call;
}

}  // namespace ptop
