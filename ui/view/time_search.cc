#include "ui/view/time_search.h"

#include <fmt/format.h>

#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"

namespace ptop {
namespace {

constexpr int kFoundNameWidth = 40;

std::string TraitText(const OddMoment& moment) {
  const std::string name = ShortName(moment.name, kFoundNameWidth);
  if (moment.trait.kind == SampleTrait::Kind::kStack) return "one path to " + name;
  return moment.trait.kind == SampleTrait::Kind::kComm ? "the command " + name : name;
}

}  // namespace

void TimeSearch::GoToPeak(const FunctionRef& function) {
  const StatusOr<std::optional<Peak>> found = Finder().PeakOf(function.value);
  if (!found.ok()) return model_.Say(MessageOf(found.status()));
  const std::string name = ShortName(function.name, kFoundNameWidth);
  const std::optional<Peak>& peak = *found;
  if (!peak) return model_.Say(fmt::format("The timeline has no samples of {}.", name));
  if (!model_.SelectTime(peak->range)) return;
  model_.Say(fmt::format("The peak of {}: {} with what it calls.{}", name, ShareText(peak->percent),
                         peak->saw_pruned_stacks ? " Pruned stacks may hide another." : ""));
}

void TimeSearch::StepOddMoments(int direction) {
  if (const Status status = GoToOddMoment(direction); !status.ok()) model_.Say(MessageOf(status));
}

Status TimeSearch::GoToOddMoment(int direction) {
  const bool goes_on = !moments_.empty() && model_.timeline()->Selection() &&
                       searched_event_ == model_.event() && searched_query_ == model_.query();
  if (goes_on) {
    place_ = (place_ + moments_.size() + direction) % moments_.size();
  } else {
    ASSIGN_OR_RETURN(moments_, Finder().OddMoments());
    if (moments_.empty()) return Failure("No moment's profile is unlike the rest.");
    place_ = 0;
    searched_event_ = model_.event();
    searched_query_ = model_.query();
  }
  OddMoment& moment = moments_[place_];
  ASSIGN_OR_RETURN(moment, Finder().Narrowed(moment));
  if (model_.SelectTime(moment.range)) {
    model_.Say(fmt::format("Odd moment {} of {}: {} has {} here, {} elsewhere.", place_ + 1, moments_.size(),
                           TraitText(moment), ShareText(moment.percent),
                           ShareText(moment.percent_elsewhere)));
  }
  return OkStatus();
}

}  // namespace ptop
