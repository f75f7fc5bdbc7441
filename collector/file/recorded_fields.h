#pragma once

#include "base/status.h"
#include "collector/file/file_header.h"
#include "hists/names/sample.h"
#include "hists/query/query.h"

namespace ptop {

// An error that says how to record it, if a recording lacks what is asked of it.
Status CheckRecorded(const FileHeader& header, const Needs& needs);
// Whether any event has this PERF_SAMPLE_ field.
bool RecordsField(const FileHeader& header, uint64_t field);

}  // namespace ptop
