#pragma once

#include "hists/profile_store.h"

namespace ptop {

// As `ptop report --children -s SORT` has them.
StoreOptions ReportOptions(Mode mode, const std::string& sort);

// Makes a table, a tree and the exports. What it writes as pprof must read back with the same totals.
void ReportOn(ProfileStore& store, const Query& query);

// Two events, with inlined frames, labels and every kind of name.
Profile SeedProfile();

}  // namespace ptop
