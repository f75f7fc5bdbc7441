#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "base/status.h"
#include "ui/draw/key.h"
#include "ui/draw/line.h"
#include "ui/terminal/color_scheme.h"
#include "ui/terminal/view_signals.h"

struct screen;

namespace ptop {

// Lines out, keys in, through ncurses. One thread at a time. Holds a copy of what is on the screen.
class Terminal {
 public:
  // Takes over the terminal on standard output. `signals` must outlive the result.
  static StatusOr<std::unique_ptr<Terminal>> Open(ViewSignals& signals, const ColorScheme& scheme);
  Terminal(const Terminal&) = delete;
  ~Terminal();

  int input_fd() const { return fileno(input_); }
  Size size() const;
  // Does not wait.
  std::optional<Key> ReadKey();
  void Show(const Lines& lines);
  // In place of the bottom line, until the next Show.
  void ShowAtBottom(Line line);
  // In the characters that the terminal has.
  std::string PlainText(const Lines& lines) const;
  // Gives the terminal back until the next Show.
  void Leave();
  // Finds the size again, and has the next Show draw everything.
  void Reset();

 private:
  Terminal() = default;

  void ChooseColors();
  void ShowLine(int y, const Line& line) const;

  std::unique_ptr<FILE, int (*)(FILE*)> own_input_{nullptr, fclose};
  FILE* input_ = stdin;
  screen* screen_ = nullptr;
  bool unicode_ = false;
  int colors_ = 0;
  ColorScheme scheme_;
  Lines shown_;
};

}  // namespace ptop
