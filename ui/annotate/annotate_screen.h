#pragma once

#include <optional>
#include <string>

#include "ui/annotate/listing.h"
#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// One function's code, with live heat. It opens at the hottest instruction.
class AnnotateScreen : public Screen {
 public:
  AnnotateScreen(ViewModel& model, Navigator& navigator, FunctionRef function, const ListingStyle& style);

  std::string Title() const override { return "annotate"; }
  bool IsNarrowed() const override { return false; }
  Lines Draw(Size size) override;
  Bindings Keys() override;
  void MoveBy(int lines) override;
  void Click(int x, int y) override;
  bool StepBack() override;
  bool ShowsCode() const override { return true; }
  std::optional<FunctionRef> SelectedFunction() override { return annotation_.function; }
  Line Footnote(int width) override;
  std::string Text() override;

 private:
  void Load();
  void Relist();
  // Brings a line that is out of sight to the middle.
  void JumpTo(int line);
  void StepHot(int step);
  void Follow();
  void AskForSearch();
  void FindNext(int step);
  Binding Switch(int key, std::string_view help, bool ListingStyle::*option);
  void ToggleContent(ListingStyle::Content content);

  ViewModel& model_;
  Navigator& navigator_;
  Annotation annotation_;
  ListingStyle style_;
  std::optional<Listing> listing_;
  uint64_t revision_ = 0;
  std::string search_;
  std::vector<int> jumped_from_;  // Steps.
  int cursor_ = 0;
  int top_ = 0;
  bool centres_ = false;
  int first_line_ = 0;
};

}  // namespace ptop
