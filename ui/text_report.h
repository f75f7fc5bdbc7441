#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hists/profile_source.h"
#include "hists/query/query.h"

namespace ptop {

struct TextStyle {
  CallGraphStyle call_graph;
  std::string field_separator;
  std::vector<size_t> column_widths;  // Zero for automatic.
  bool quiet = false;
  bool color = false;
  bool cuts_long_tables = false;  // And says so, with how to get the rest.
};

// Every table of the source, in the shape of `perf report --stdio`.
std::string TextReport(ProfileSource& source, const Query& query, const TextStyle& style);

// The same in pieces, so that a long report is never held whole. Stops at the first error. The histograms may
// be locked while `write` waits, so this is for a source that has ended.
using TextWriter = std::function<Status(std::string_view)>;
Status WriteTextReport(ProfileSource& source, const Query& query, const TextStyle& style,
                       const TextWriter& write);

}  // namespace ptop
