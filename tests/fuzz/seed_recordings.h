#pragma once

#include <string>
#include <vector>

#include "tests/support/perf_data_builder.h"

namespace ptop {

struct SeedRecording {
  PerfDataBuilder file;
  std::string records;
};

// Small recordings that between them have every record, sample field and header feature that ptop reads.
// Process 100 maps `/chain` and has generated code at kSeedJitAddress.
std::vector<SeedRecording> SeedRecordings();

inline constexpr uint64_t kSeedJitAddress = 0x900000;
inline constexpr uint64_t kSeedKernelAddress = 0xffffffff81000000;

}  // namespace ptop
