#pragma once

#include <vector>

#include "hists/timeline/moments.h"
#include "ui/view/function_ref.h"
#include "ui/view/view_model.h"

namespace ptop {

// Moves the window of a model that has a timeline to times that are worth a look, and says what it found.
class TimeSearch {
 public:
  explicit TimeSearch(ViewModel& model) : model_(model) {}

  void GoToPeak(const FunctionRef& function);
  // From the oddest on. A direction is 1 or -1.
  void StepOddMoments(int direction);

 private:
  MomentFinder Finder() { return {*model_.timeline(), model_.event(), model_.query()}; }
  Status GoToOddMoment(int direction);

  ViewModel& model_;
  // They are kept while the user looks at the past, so that their order holds.
  std::vector<OddMoment> moments_;
  size_t place_ = 0;
  size_t searched_event_ = 0;
  Query searched_query_;
};

}  // namespace ptop
