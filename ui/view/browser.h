#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ui/list/list_screen.h"
#include "ui/view/dialogs.h"
#include "ui/view/key_bar.h"
#include "ui/view/screen.h"
#include "ui/view/timeline_strip.h"
#include "ui/view/view_model.h"

namespace ptop {

// The whole view without its terminal: keys in, lines out. Main thread only. Holds the list, and the screens
// that were opened over it.
class Browser : private Navigator {
 public:
  explicit Browser(ViewModel& model) : model_(model), list_(model, *this), timeline_(model) {}

  // Exactly `size.height` lines, none wider than `size.width`.
  Lines Draw(Size size);
  void Press(Key key);
  bool wants_to_quit() const { return quits_; }

 private:
  void Open(std::unique_ptr<Screen> screen) override;
  void ShowList() override { closes_screens_ = true; }
  void ShowRow(const FunctionRef& function) override;
  void Ask(Menu menu) override { menu_.emplace(std::move(menu)); }
  void Ask(Prompt prompt) override { prompt_.emplace(std::move(prompt)); }
  void OfferActions() override;

  Screen& screen() { return opened_.empty() ? list_ : *opened_.back(); }
  Lines DrawHeader(Size size);
  void Dispatch(Key key);
  void Click(int x, int y);
  void Back();
  void Escape();

  Bindings MoveKeys();
  Bindings ScreenKeys();
  Bindings GeneralKeys();
  struct KeyGroup {
    std::string_view title;  // In the help; empty to stay out of it.
    Bindings bindings;
  };
  // The screen's own keys, and then those that it leaves free.
  std::vector<KeyGroup> KeyGroups();
  Bindings AllKeys();
  void OpenHelp();
  void OpenNotes();
  void OpenDetails();
  void OpenCalls();
  void OpenAnnotation();
  void Save();
  // Says so if the selection is not a function.
  std::optional<FunctionRef> NeedFunction();
  std::vector<Namesake> NamesakesOfSelection(const FunctionRef& function);

  ViewModel& model_;
  ListScreen list_;
  std::vector<std::unique_ptr<Screen>> opened_;
  std::optional<MenuBox> menu_;
  std::optional<PromptLine> prompt_;
  TimelineStrip timeline_;
  KeyBar bar_;
  bool closes_screens_ = false;
  bool quits_ = false;

  // As last drawn.
  struct Band {
    int y = 0;
    int height = 0;

    bool Holds(int line) const { return line >= y && line < y + height; }
  };
  Band timeline_band_;
  Band screen_band_;
  Band bar_band_;
};

}  // namespace ptop
