#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "hists/stacks/sample_log.h"

namespace ptop {

// In place of a node, for a stack that the page does not hold.
inline constexpr uint32_t kOnlyInTotal = UINT32_MAX - 1;
inline constexpr uint32_t kNotEvenInTotal = UINT32_MAX;

// The page's timeline, as steps.js reads it: the log in equal steps, with each node's weight in each. Steps
// are as short as `most_cells` such weights allow. `nodes` has the PageTree node of each of the log's stacks.
// Null if the log is too short to select a part of.
nlohmann::json PageSteps(const SampleLog& log, std::span<const uint32_t> nodes, size_t most_cells);

}  // namespace ptop
