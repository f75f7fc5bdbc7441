#pragma once

#include <functional>
#include <string>

#include "ui/view/screen.h"

namespace ptop {

// What a key did to a dialog.
struct DialogAnswer {
  bool closes = false;
  std::function<void()> action;  // To run once it is closed, since that may open another.
};

// A box of choices over the screen.
class MenuBox {
 public:
  explicit MenuBox(Menu menu) : menu_(std::move(menu)) {}

  DialogAnswer Press(Key key);
  void DrawOver(Lines& screen, Size size);

 private:
  DialogAnswer Choose(int item) const;

  Menu menu_;
  int cursor_ = 0;
  int top_ = 0;
  int x_ = 0, y_ = 0;  // Of the first item, as last drawn.
  Size inside_;
};

// A line of text being typed, in place of the bottom bar.
class PromptLine {
 public:
  explicit PromptLine(Prompt prompt) : prompt_(std::move(prompt)) {}

  DialogAnswer Press(Key key);
  Line Draw(int width) const;

 private:
  Prompt prompt_;
};

}  // namespace ptop
