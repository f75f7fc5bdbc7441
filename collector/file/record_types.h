#pragma once

#include <cstdint>
#include <string>

namespace ptop {

// The records that perf adds to the kernel's.
inline constexpr uint32_t kFirstToolRecord = 64;
inline constexpr uint32_t kRecordAttr = 64;
inline constexpr uint32_t kRecordEventType = 65;
inline constexpr uint32_t kRecordTracingData = 66;
inline constexpr uint32_t kRecordBuildId = 67;
inline constexpr uint32_t kRecordFinishedRound = 68;
inline constexpr uint32_t kRecordAuxTrace = 71;
inline constexpr uint32_t kRecordEventUpdate = 78;
inline constexpr uint32_t kRecordFeature = 80;
inline constexpr uint32_t kRecordCompressed = 81;
inline constexpr uint32_t kRecordCompressed2 = 83;

// As perf spells it after PERF_RECORD_.
std::string RecordTypeName(uint32_t type);

}  // namespace ptop
