#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ui/draw/key.h"
#include "ui/draw/line.h"
#include "ui/view/function_ref.h"

namespace ptop {

// One thing that a key does. Dispatch, the bottom bar, the menu and the help are all made from these.
struct Binding {
  std::vector<int> keys;
  std::string_view help;
  std::function<void()> action;
  std::string_view bar_label;  // Empty to stay off the bar.
  int bar_rank = 0;            // Low ranks stand first, and are the last to go from a narrow bar.
  bool in_menu = false;
};
using Bindings = std::vector<Binding>;

// Home and End move this far.
inline constexpr int kFarthestMove = 1 << 30;

// What fills the space between the header and the bottom bar. Screens load what they show when it is needed,
// and again when the model's revision changes. Main thread only.
class Screen {
 public:
  virtual ~Screen() = default;

  virtual std::string Title() const = 0;
  // A page is only read, and has none of the keys that change the view.
  virtual bool IsPage() const { return false; }
  // Whether its selection is one piece of code, rather than all functions of a name.
  virtual bool ShowsCode() const { return false; }
  // Whether zooms and filters bear on what it shows.
  virtual bool IsNarrowed() const { return !IsPage(); }
  virtual Lines Draw(Size size) = 0;
  // They come before the keys that all screens share.
  virtual Bindings Keys() = 0;
  virtual void MoveBy(int lines) = 0;
  // In the coordinates of the last Draw.
  virtual void Click(int x, int y) = 0;
  // Undoes the last search or zoom. False if there was none.
  virtual bool StepBack() { return false; }
  virtual std::optional<FunctionRef> SelectedFunction() { return std::nullopt; }
  // One line about the selection.
  virtual Line Footnote(int /*width*/) { return {}; }
  // What else there is to say about the selection, uncut.
  virtual Lines Details() { return {}; }
  // All that scrolling would show, uncut.
  virtual std::string Text() = 0;
};

struct MenuItem {
  std::string key_name;
  std::string text;
  std::function<void()> action;
  int key = 0;
};

struct Menu {
  std::string title;
  std::vector<MenuItem> items;
};

struct Prompt {
  std::string label;
  std::string text;
  // Any of these may be empty.
  std::function<void(const std::string&)> on_edit;
  std::function<void(const std::string&)> on_enter;
  std::function<void()> on_cancel;
};

// What a screen may ask of the view around it.
class Navigator {
 public:
  virtual ~Navigator() = default;

  virtual void Open(std::unique_ptr<Screen> screen) = 0;
  virtual void ShowList() = 0;
  // Goes back to the list, at the function's row.
  virtual void ShowRow(const FunctionRef& function) = 0;
  virtual void Ask(Menu menu) = 0;
  virtual void Ask(Prompt prompt) = 0;
  // The menu of what can be done with the selection.
  virtual void OfferActions() = 0;
};

// The first line to show of `count`, so that `cursor` is among the `height` that fit.
int ScrollTo(int cursor, int top, int height, int count);
// `cursor` moved by `lines`, within `count`.
int MoveWithin(int cursor, int lines, size_t count);
// An empty search matches nothing.
bool MatchesSearch(std::string_view text, std::string_view search);

}  // namespace ptop
