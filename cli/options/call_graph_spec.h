#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/status.h"
#include "collector/live/live_source.h"
#include "hists/query/query.h"

namespace ptop {

// What --call-graph and perfconfig set. Display options stay unset if not given, as their defaults depend on
// the view.
struct CallGraphSpec {
  StackCollection collection = StackCollection::kUnwind;
  uint32_t dump_bytes = 0;
  std::optional<CallGraphStyle::Drawing> drawing;
  std::optional<CallGraphStyle::Direction> direction;
  CallGraphStyle style;  // The rest of the display.

  // Comma-separated words, known by their values: `dwarf,16384,fractal,2,callee`.
  Status Parse(std::string_view text);

  Status SetCollection(std::string_view word);
  Status SetDumpSize(std::string_view word);
  Status SetDrawing(std::string_view word);
  Status SetDirection(std::string_view word);
  Status SetMerge(std::string_view word);
  Status SetValue(std::string_view word);
};

}  // namespace ptop
