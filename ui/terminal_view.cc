#include "ui/terminal_view.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "base/files.h"
#include "ui/terminal/busy_watch.h"
#include "ui/terminal/terminal.h"
#include "ui/view/browser.h"

namespace ptop {
namespace {

// Refreshes ahead of the first regular one, so that rows show at once. Seconds from the start.
constexpr double kEarlyRefreshes[] = {0.08, 0.2, 0.5};
// A flood of keys still lets the screen be drawn and the source be refreshed.
constexpr int kMostKeysPerDraw = 256;

// Sleeps until a key, a signal or a refresh, and draws after each.
class ViewLoop {
 public:
  ViewLoop(ViewModel& model, const ViewOptions& options, ViewSignals& signals, Terminal& terminal)
      : model_(model), options_(options), signals_(signals), terminal_(terminal), browser_(model) {}

  // The last screen if the duration or the iterations ended the view, else nothing.
  StatusOr<Lines> Run();

 private:
  double Now() const { return static_cast<double>(NowNanos() - start_nanos_) / kNanosPerSecond; }
  bool Refreshes() const {
    return !model_.paused() && (model_.state().live || !model_.state().progress.empty());
  }
  // A source that has ended will never reach the count.
  bool HasRunItsIterations() const {
    return options_.iterations > 0 && (iterations_ >= options_.iterations || !model_.state().ending.empty());
  }
  double NextRefresh() const;
  int MillisToSleep() const;
  Status RefreshIfDue(bool woken);
  // These return false to end the view.
  bool AnswerSignals();
  bool AnswerKeys();
  void Show();

  ViewModel& model_;
  const ViewOptions& options_;
  ViewSignals& signals_;
  Terminal& terminal_;
  Browser browser_;
  const uint64_t start_nanos_ = NowNanos();
  double refreshed_at_ = 0;
  double regular_refresh_ = options_.refresh_seconds;
  int iterations_ = 0;
  bool keys_wait_ = false;    // Inside ncurses, where poll cannot see them.
  bool owes_answer_ = false;  // A key was pressed since the last drawing.
  BusyWatch busy_{terminal_.input_fd(), [this] { terminal_.ShowAtBottom(Line(" working… ", Ink::kBadge)); }};
};

double ViewLoop::NextRefresh() const {
  const double* early =
      std::upper_bound(std::begin(kEarlyRefreshes), std::end(kEarlyRefreshes), refreshed_at_);
  return early == std::end(kEarlyRefreshes) ? regular_refresh_ : std::min(*early, regular_refresh_);
}

int ViewLoop::MillisToSleep() const {
  double until = Refreshes() ? NextRefresh() : INFINITY;
  if (options_.duration_seconds > 0) until = std::min(until, options_.duration_seconds);
  return std::isinf(until) ? -1 : static_cast<int>(std::clamp(std::ceil((until - Now()) * 1000), 0.0, 1e9));
}

Status ViewLoop::RefreshIfDue(bool woken) {
  const double now = Now();
  if (!Refreshes() || !(woken || now >= NextRefresh())) return OkStatus();
  refreshed_at_ = now;
  if (now >= regular_refresh_) {
    ++iterations_;
    // After a pause or a stall, the next interval is a whole one.
    const bool on_time = now - regular_refresh_ < options_.refresh_seconds / 2;
    regular_refresh_ = (on_time ? regular_refresh_ : now) + options_.refresh_seconds;
  }
  Status status;
  busy_.During(owes_answer_, [&] { status = model_.Refresh(); });
  return status;
}

bool ViewLoop::AnswerSignals() {
  for (ViewSignals::Request request; (request = signals_.Take()) != ViewSignals::Request::kNone;) {
    if (request == ViewSignals::Request::kQuit) return false;
    if (request == ViewSignals::Request::kSuspend) {
      terminal_.Leave();
      signals_.Suspend();
    }
    terminal_.Reset();
  }
  return true;
}

bool ViewLoop::AnswerKeys() {
  keys_wait_ = true;
  for (int count = 0; count < kMostKeysPerDraw && keys_wait_ && !browser_.wants_to_quit(); ++count) {
    const std::optional<Key> key = terminal_.ReadKey();
    keys_wait_ = key.has_value();
    if (key && key->code == kKeyRedraw) {
      terminal_.Reset();
    } else if (key) {
      owes_answer_ = true;
      busy_.During(owes_answer_, [&] { browser_.Press(*key); });
    }
  }
  return !browser_.wants_to_quit();
}

void ViewLoop::Show() {
  const Size size = terminal_.size();
  Lines lines;
  busy_.During(std::exchange(owes_answer_, false), [&] { lines = browser_.Draw(size); });
  terminal_.Show(lines);
}

StatusOr<Lines> ViewLoop::Run() {
  while (true) {
    if (HasRunItsIterations()) return browser_.Draw(terminal_.size());
    Show();
    pollfd waits[] = {{signals_.fd(), POLLIN},
                      {terminal_.input_fd(), POLLIN},
                      {Refreshes() ? model_.source().wake_fd() : -1, POLLIN}};
    if (poll(waits, std::size(waits), keys_wait_ ? 0 : MillisToSleep()) < 0 && errno != EINTR) {
      return Failure("cannot wait for keys: {}", ErrnoText(errno));
    }
    const bool hung_up = (waits[1].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
    if (hung_up || (waits[0].revents != 0 && !AnswerSignals())) return Lines();
    if ((waits[1].revents != 0 || keys_wait_) && !AnswerKeys()) return Lines();
    const bool time_is_up = options_.duration_seconds > 0 && Now() >= options_.duration_seconds;
    RETURN_IF_ERROR(RefreshIfDue(time_is_up || waits[2].revents != 0));
    if (time_is_up) return browser_.Draw(terminal_.size());
  }
}

}  // namespace

Status RunTerminalView(ProfileSource& source, const ViewOptions& options) {
  ViewModel model(source, options);
  if (!model.state().live) RETURN_IF_ERROR(model.Refresh());
  std::string last_screen;
  {
    ViewSignals signals;
    ASSIGN_OR_RETURN(const std::unique_ptr<Terminal> terminal, Terminal::Open(signals, options.colors));
    ASSIGN_OR_RETURN(Lines lines, ViewLoop(model, options, signals, *terminal).Run());
    if (!lines.empty()) lines.pop_back();  // The keys.
    std::erase_if(lines, [](const Line& line) { return line.Text().empty(); });
    last_screen = terminal->PlainText(lines);
  }
  return WriteAll(STDOUT_FILENO, last_screen);
}

}  // namespace ptop
