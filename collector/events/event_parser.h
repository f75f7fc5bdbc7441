#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "collector/events/event_catalog.h"
#include "collector/events/event_spec.h"

namespace ptop {

inline constexpr size_t kMaxEvents = 256;

// Each of `lists` is what followed one -e, in perf's syntax. With `one_group`, all become one group.
StatusOr<std::vector<EventSpec>> ParseEvents(const std::vector<std::string>& lists, bool one_group,
                                             EventCatalog& catalog);

// What follows -j, as branch_sample_type.
StatusOr<uint64_t> ParseBranchFilter(std::string_view filter);

}  // namespace ptop
