#include "cli/progress_line.h"

#include "base/files.h"
#include "base/safe_text.h"

namespace ptop {
namespace {

// With wrapping off, so that a narrow terminal cuts the line and does not scroll.
void DrawProgress(std::string_view line) {
  WriteAll(STDERR_FILENO, fmt::format("\r\x1b[?7l{}\x1b[K\x1b[?7h\r", line)).IgnoreError();
}

}  // namespace

ProgressLine::~ProgressLine() {
  if (shown_) DrawProgress("");
}

void ProgressLine::Show(std::string_view text) {
  if (!due()) return;
  next_nanos_ = NowNanos() + 200 * kNanosPerMilli;
  shown_ = true;
  DrawProgress("ptop: " + SafeText(text));
}

}  // namespace ptop
