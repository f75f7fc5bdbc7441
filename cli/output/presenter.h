#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "cli/options/view_options.h"
#include "cli/output/held_errors.h"
#include "cli/output/output.h"
#include "cli/output/view_plan.h"
#include "cli/signals.h"
#include "hists/profile_source.h"

namespace ptop {

// Shows any source in any view or format. Make it before the source: it opens the outputs, so that a bad path
// fails first, and its plan says what the source must collect. Main thread only.
class Presenter {
 public:
  static StatusOr<std::unique_ptr<Presenter>> Open(const ViewSettings& settings, const SourceTraits& traits);

  // That of the first output, which asks the source for what all of them need.
  const ViewPlan& plan() const { return destinations_.front().plan; }
  bool uses_standard_output() const;
  // Whether nothing is shown before the end.
  bool reports_once() const {
    return std::ranges::all_of(
        destinations_, [](const Destination& to) { return to.plan.kind == ViewPlan::Kind::kOneReport; });
  }

  struct Extras {
    std::shared_ptr<const Profile> baseline;  // Given if and only if the traits said so.
    // Called once, when the user or the clock ends the view, before the last Refresh.
    std::function<void()> stop;
    bool expects_end = false;  // The source's end is no news, so it is not logged.
    std::string preamble;      // Goes before a text report, and to standard error beside another format.
  };
  // Once only.
  Status Present(ProfileSource& source, const Extras& extras);

  // A signal asked for the end, other than one that the terminal view took.
  bool interrupted() const { return signals_ && signals_->received(); }

 private:
  struct Destination {
    ViewPlan plan;
    std::unique_ptr<Output> output;
    Status status;  // After a failure nothing more is written to it, but the others go on.
  };

  Presenter() = default;

  Status Follow(ProfileSource& source, const Extras& extras);
  bool WaitUntil(uint64_t nanos, const ProfileSource& source) const;
  // To every output, or with `last` false to those that take each refresh. False if all have failed.
  bool Print(ProfileSource& source, const Extras& extras, bool last);
  void LogNewNotes(ProfileSource& source);

  std::vector<Destination> destinations_;
  std::optional<StopSignals> signals_;
  std::optional<HeldErrors> held_errors_;
  std::set<std::string> logged_topics_;
};

// `path` is one of OutputPaths.
StatusOr<std::unique_ptr<Output>> OpenOutput(const std::string& path, bool paged);

}  // namespace ptop
