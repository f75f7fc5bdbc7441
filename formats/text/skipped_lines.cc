#include "formats/text/skipped_lines.h"

#include "base/plural.h"
#include "base/safe_text.h"

namespace ptop {

void SkippedLines::Add(size_t number, std::string_view line) {
  constexpr size_t kShownBytes = 60;
  if (count_++ > 0) return;
  const bool is_long = line.size() > kShownBytes;
  first_ = fmt::format("line {}, `{}{}`", number, is_long ? "..." : "",
                       SafeText(is_long ? line.substr(line.size() - kShownBytes) : line));
}

Status SkippedLines::Report(size_t good_lines, std::string_view expected,
                            std::vector<std::string>& notes) const {
  constexpr size_t kBannerLines = 5;
  if (count_ == 0) return OkStatus();
  if (count_ > kBannerLines + good_lines / 10)
    return Failure("{} lines are not {}; the first is {}", count_, expected, first_);
  notes.push_back(fmt::format("left out {} that {} not {}; the first is {}", Quantity(count_, "line"),
                              count_ == 1 ? "is" : "are", expected, first_));
  return OkStatus();
}

}  // namespace ptop
