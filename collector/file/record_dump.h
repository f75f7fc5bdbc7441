#pragma once

#include <string>

#include "base/status.h"
#include "collector/file/file_header.h"
#include "collector/file/recording_files.h"
#include "collector/file/recording_source.h"

namespace ptop {

// Both read the whole recording, and log its warnings.

// Every record, for -D. The counts follow.
Status DumpRecords(RecordingFiles& files, const FileHeader& header, const TextSink& sink);
// The counts alone, for --stats.
StatusOr<std::string> CountRecords(RecordingFiles& files, const FileHeader& header);

}  // namespace ptop
