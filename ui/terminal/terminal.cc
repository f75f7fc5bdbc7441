#include "ui/terminal/terminal.h"

#include <sys/ioctl.h>

#include <cerrno>
#include <cstdlib>

#include "base/safe_text.h"
#include "ui/terminal/palette.h"
#include "ui/terminal/terminal_type.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace ptop {
namespace {

constexpr int kEscapeDelayMillis = 25;

// Empty if the terminal lacks it. Padding such as `$<5>` is for tputs, and is left out.
std::string Capability(const char* name) {
  const char* value = tigetstr(name);
  if (value == nullptr || reinterpret_cast<intptr_t>(value) == -1) return "";
  const std::string_view text = value;
  return std::string(text.substr(0, text.find("$<")));
}

// What endwin would send.
std::string ResetSequence() {
  const std::string mouse_off = has_mouse() ? "\033[?1006;1000l" : "";
  return mouse_off + Capability("sgr0") + Capability("cnorm") + Capability("rmkx") + Capability("rmcup");
}

attr_t AttributesOf(const Look& look) {
  return (look.effects & Look::kBold ? A_BOLD : 0) | (look.effects & Look::kReverse ? A_REVERSE : 0) |
         (look.effects & Look::kUnderline ? A_UNDERLINE : 0);
}

// One KEY_MOUSE stands for all the events that came together, the latest first.
Key MouseKey() {
  constexpr mmask_t kClicks =
      BUTTON1_PRESSED | BUTTON1_CLICKED | BUTTON1_DOUBLE_CLICKED | BUTTON1_TRIPLE_CLICKED;
  for (MEVENT event{}; getmouse(&event) == OK;) {
    if (event.bstate & BUTTON4_PRESSED) return {kKeyWheelUp};
    if (event.bstate & BUTTON5_PRESSED) return {kKeyWheelDown};
    if (event.bstate & kClicks) return {kKeyClick, event.x, event.y};
  }
  return {};
}

Key KeyFromCurses(int code) {
  constexpr std::pair<int, int> kCodes[] = {
      {KEY_UP, kKeyUp},       {KEY_DOWN, kKeyDown},    {KEY_LEFT, kKeyLeft},
      {KEY_RIGHT, kKeyRight}, {KEY_PPAGE, kKeyPageUp}, {KEY_NPAGE, kKeyPageDown},
      {KEY_HOME, kKeyHome},   {KEY_END, kKeyEnd},      {KEY_BTAB, kKeyBackTab},
      {KEY_ENTER, kKeyEnter}, {'\r', kKeyEnter},       {KEY_BACKSPACE, kKeyBackspace},
      {'\b', kKeyBackspace}};
  for (const auto& [theirs, ours] : kCodes) {
    if (code == theirs) return {ours};
  }
  if (code == KEY_MOUSE) return MouseKey();
  if (code > KEY_F0 && code <= KEY_F0 + 12) return {kKeyF0 + code - KEY_F0};
  return code < 256 ? Key{code} : Key{};
}

// Terminals that share a TERM do not all send what terminfo says.
void AcceptOtherSpellings() {
  constexpr std::pair<const char*, int> kSpellings[] = {
      {"\033[A", KEY_UP},    {"\033[B", KEY_DOWN}, {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT},
      {"\033[1~", KEY_HOME}, {"\033[H", KEY_HOME}, {"\033OH", KEY_HOME},  {"\033[4~", KEY_END},
      {"\033[F", KEY_END},   {"\033OF", KEY_END},  {"\033[Z", KEY_BTAB}};
  for (const auto& [sequence, code] : kSpellings) {
    if (key_defined(sequence) == 0) define_key(sequence, code);
  }
}

// Skips the rest of a key that terminfo does not know, whose bytes would otherwise act as keys themselves.
bool SkipUnknownSequence() {
  int next = wgetch(stdscr);
  if (next != '[' && next != 'O') {
    if (next != ERR) ungetch(next);
    return false;
  }
  do {
    next = wgetch(stdscr);
  } while (next >= ' ' && next < '@');
  return true;
}

}  // namespace

StatusOr<std::unique_ptr<Terminal>> Terminal::Open(ViewSignals& signals, const ColorScheme& scheme) {
  std::unique_ptr<Terminal> terminal(new Terminal);
  termios modes{};
  if (tcgetattr(STDOUT_FILENO, &modes) != 0) {
    return Failure("standard output is not a terminal; use --stdio for plain output");
  }
  if (!isatty(STDIN_FILENO)) {
    terminal->own_input_.reset(fopen("/dev/tty", "re"));
    terminal->input_ = terminal->own_input_.get();
    if (terminal->input_ == nullptr) {
      return Failure("cannot read keys from /dev/tty: {}; use --stdio for plain output", ErrnoText(errno));
    }
  }
  terminal->unicode_ = ChooseUtf8Locale();
  const char* variable = getenv("TERM");
  const std::string type = variable == nullptr ? "" : variable;
  terminal->screen_ = StartScreen(type, terminal->input_);
  if (terminal->screen_ == nullptr || Capability("cup").empty()) {
    return Failure("the terminal type TERM={} {}; set TERM=xterm-256color, or use --stdio for plain output",
                   SafeText(type),
                   terminal->screen_ == nullptr ? "is not known here" : "cannot show a full screen");
  }
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  leaveok(stdscr, true);
  typeahead(-1);
  if (getenv("ESCDELAY") == nullptr) set_escdelay(kEscapeDelayMillis);
  // After an event that is not in the mask, such as a release, ncurses waits for another key even with
  // nodelay.
  mousemask(ALL_MOUSE_EVENTS, nullptr);
  mouseinterval(0);
  AcceptOtherSpellings();
  terminal->scheme_ = scheme;
  terminal->ChooseColors();
  signals.RescueOnDeath(STDOUT_FILENO, modes, ResetSequence());
  return terminal;
}

Terminal::~Terminal() {
  if (screen_ == nullptr) return;
  Leave();
  delscreen(screen_);
}

void Terminal::ChooseColors() {
  const char* no_color = getenv("NO_COLOR");
  if ((no_color != nullptr && *no_color != '\0') || !has_colors()) return;
  start_color();
  if (use_default_colors() != OK || COLOR_PAIRS < static_cast<int>(Ink::kCount)) return;
  colors_ = COLORS;
  const Look plain = LookOf(Ink::kPlain, colors_, scheme_);
  assume_default_colors(plain.foreground, plain.background);
  for (short pair = 1; pair < static_cast<short>(Ink::kCount); ++pair) {
    const Look look = LookOf(static_cast<Ink>(pair), colors_, scheme_);
    init_pair(pair, look.foreground, look.background);
  }
}

Size Terminal::size() const { return {COLS, LINES}; }

std::optional<Key> Terminal::ReadKey() {
  const int code = wgetch(stdscr);
  if (code == ERR) return std::nullopt;
  return code == kKeyEscape && SkipUnknownSequence() ? Key{} : KeyFromCurses(code);
}

void Terminal::Show(const Lines& lines) {
  for (size_t y = 0; y < lines.size(); ++y) {
    if (y >= shown_.size() || shown_[y] != lines[y]) ShowLine(static_cast<int>(y), lines[y]);
  }
  shown_ = lines;
  wrefresh(stdscr);
}

void Terminal::ShowAtBottom(Line line) {
  if (shown_.empty()) return;
  Lines lines = shown_;
  line.Clip(size().width);
  lines.back() = std::move(line);
  Show(lines);
}

void Terminal::ShowLine(int y, const Line& line) const {
  std::vector<cchar_t> characters;
  characters.reserve(line.width());
  for (const ScreenCell cell : line.cells()) {
    if (unicode_ && cell.glyph == 0) continue;
    const wchar_t text[] = {static_cast<wchar_t>(unicode_ ? cell.glyph : AsciiFor(cell.glyph)), 0};
    const auto pair = static_cast<short>(colors_ > 0 ? cell.ink : Ink::kPlain);
    setcchar(&characters.emplace_back(), text, AttributesOf(LookOf(cell.ink, colors_, scheme_)), pair,
             nullptr);
  }
  wmove(stdscr, y, 0);
  wclrtoeol(stdscr);
  if (!characters.empty()) wadd_wchnstr(stdscr, characters.data(), static_cast<int>(characters.size()));
}

std::string Terminal::PlainText(const Lines& lines) const {
  if (unicode_) return TextOf(lines);
  std::string text;
  for (const Line& line : lines) {
    for (const ScreenCell cell : line.cells()) text += AsciiFor(cell.glyph);
    text += '\n';
  }
  return text;
}

void Terminal::Leave() {
  if (!isendwin()) endwin();
}

void Terminal::Reset() {
  // After a SIGSTOP the shell has had the terminal, and ncurses does not know.
  if (!isendwin()) reset_prog_mode();
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0) {
    resize_term(window.ws_row, window.ws_col);
  }
  clearok(curscr, true);
  shown_.clear();
}

}  // namespace ptop
