#pragma once

#include "base/status.h"
#include "collector/file/file_header.h"
#include "hists/names/sample.h"
#include "hists/query/query.h"

namespace ptop {

// An error that says how to record it, if a recording lacks what is asked of it.
Status CheckRecorded(const FileHeader& header, const Needs& needs);
Status CheckRecorded(const FileHeader& header, const Query& query);

}  // namespace ptop
