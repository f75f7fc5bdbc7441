#pragma once

#include "arch/architecture.h"
#include "collector/file/file_header.h"
#include "collector/file/recording_files.h"
#include "collector/modules/resolve_options.h"

namespace ptop {

// From the header, or where that is missing from the registers that were sampled.
Arch RecordedArch(const FileHeader& header);

RecordOrigin OriginOf(const FileHeader& header, RecordingFiles& files, const ResolveOptions& options);

}  // namespace ptop
