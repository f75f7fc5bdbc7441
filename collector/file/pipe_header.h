#pragma once

#include "base/status.h"
#include "collector/file/file_header.h"
#include "collector/file/recording_files.h"

namespace ptop {

// The magic and this size. The rest of a pipe's header is among the records before its first sample.
inline constexpr size_t kPipeHeaderBytes = 16;

// The header's byte order must be known.
Status ReadPipeHeader(RecordingFiles& files, FileHeader& header);

}  // namespace ptop
