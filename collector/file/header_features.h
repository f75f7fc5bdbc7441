#pragma once

#include <cstdint>

#include "base/byte_reader.h"
#include "base/status.h"
#include "collector/file/file_header.h"

namespace ptop {

// Features are the optional sections of a header. A file has them after its data, a pipe as records.

inline constexpr uint32_t kFeatureBuildIds = 2;
inline constexpr uint32_t kFeatureHostName = 3;
inline constexpr uint32_t kFeatureDirectory = 24;

bool IsFeatureUsed(uint64_t feature);
// The header's events must be there already.
Status ReadFeature(uint64_t feature, Bytes section, FileHeader& header);

}  // namespace ptop
