#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "hists/profile_store.h"

namespace ptop {

struct Regression {
  std::string what;  // Safe text: `the total`, or a function.
  EventDescription event;
  Change change;
};

// In a store with a baseline: each event's total, and each function's Self, that grew by more than noise and
// by more than `percent` of the old total. Only the query's filter and basis count. It is an error if no
// event has samples on both sides, since a gate that saw nothing must not pass.
StatusOr<std::vector<Regression>> FindRegressions(ProfileStore& store, const Query& query, double percent);

}  // namespace ptop
