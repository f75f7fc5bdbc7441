#include "collector/runtimes/cpython/placement.h"

#include <algorithm>

namespace ptop::cpython {

bool PlaceByAnchors(std::span<const WalkedFrame> frames, bool is_whole, std::span<const uint64_t> anchors,
                    std::vector<size_t>& places) {
  // The frames that were unwound from the dump come first.
  const size_t known = std::find_if(frames.begin(), frames.end(),
                                    [](const WalkedFrame& frame) { return frame.cursor.sp == 0; }) -
                       frames.begin();
  if (known == 0 || (known < frames.size() && is_whole)) return false;
  places.clear();
  size_t frame = 0;
  for (const uint64_t anchor : anchors) {
    if (frame < known && anchor < frames[frame].cursor.sp) return false;
    while (frame + 1 < known && anchor >= frames[frame + 1].cursor.sp) ++frame;
    // Nothing tells where the last frame ends.
    const bool is_beyond = frame + 1 == known;
    if (is_beyond && is_whole) return false;
    places.push_back(is_beyond ? frames.size() : frame);
  }
  return true;
}

void PlaceByCounting(std::span<const size_t> loops, size_t frame_count, bool from_root, size_t entries,
                     std::vector<size_t>& places) {
  places.clear();
  for (size_t entry = 0; entry < entries; ++entry) {
    if (from_root && !loops.empty()) {
      places.push_back(loops[std::max(entry + loops.size(), entries) - entries]);
    } else {
      places.push_back(entry < loops.size() ? loops[entry] : frame_count);
    }
  }
}

}  // namespace ptop::cpython
