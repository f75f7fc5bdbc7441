#include "ui/view/screen.h"

#include <algorithm>

#include "base/search.h"

namespace ptop {

int ScrollTo(int cursor, int top, int height, int count) {
  height = std::max(height, 1);
  return std::max(std::min(std::clamp(top, cursor - height + 1, cursor), count - height), 0);
}

int MoveWithin(int cursor, int lines, size_t count) {
  return std::max(std::min(cursor + lines, static_cast<int>(count) - 1), 0);
}

bool MatchesSearch(std::string_view text, std::string_view search) {
  return !search.empty() && ContainsSmartCase(text, search);
}

}  // namespace ptop
