#pragma once

#include <string_view>
#include <variant>

#include "base/status.h"
#include "hists/query/query.h"

namespace ptop {

// One word of --sort or --fields, in any letter case. As in perf, the start of a name will do.
StatusOr<std::variant<Measure, SortKey>> ParseColumnName(std::string_view word, Mode mode);

}  // namespace ptop
