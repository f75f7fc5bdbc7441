#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hists/thread_times.h"
#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// Each thread, with a bar of its time running, runnable and blocked.
class ThreadsScreen : public Screen {
 public:
  ThreadsScreen(ViewModel& model, Navigator& navigator) : model_(model), navigator_(navigator) {}

  std::string Title() const override { return "threads"; }
  Lines Draw(Size size) override;
  Bindings Keys() override;
  void MoveBy(int lines) override;
  void Click(int x, int y) override;
  Line Footnote(int width) override;
  std::string Text() override;

 private:
  void Load();
  void Select(int place);
  void ZoomIn();

  ViewModel& model_;
  Navigator& navigator_;
  uint64_t revision_ = 0;
  std::vector<ThreadTimes> threads_;
  std::optional<int> selected_tid_;  // Once the user has moved.
  int cursor_ = 0;
  int top_ = 0;
};

}  // namespace ptop
