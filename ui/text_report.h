#pragma once

#include <string>
#include <vector>

#include "hists/query.h"
#include "hists/source.h"

namespace ptop {

struct TextStyle {
  CallGraphStyle call_graph;
  std::string field_separator;
  std::vector<size_t> column_widths;  // Zero for automatic.
  bool quiet = false;
  bool color = false;
};

// Every table of the source, in the shape of `perf report --stdio`.
std::string TextReport(Source& source, const Query& query, const TextStyle& style);

}  // namespace ptop
