#pragma once

#include <linux/perf_event.h>

#include <string>
#include <vector>

#include "base/status.h"

namespace ptop {

// The events of this CPU model, from libpfm4, which is loaded on the first call. One thread at a time.

struct ModelEvent {
  std::string name;
  std::string description;
};

// Takes `[PMU::]EVENT[:MASK...][:MODIFIER=VALUE...]`. NotFound if no such event exists.
StatusOr<perf_event_attr> EncodeModelEvent(const std::string& name);
// Those of the cores, one for each unit mask.
std::vector<ModelEvent> ModelEvents();

}  // namespace ptop
