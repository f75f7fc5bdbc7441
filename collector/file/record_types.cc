#include "collector/file/record_types.h"

#include <fmt/format.h>

#include <vector>

#include "base/text.h"

namespace ptop {

std::string RecordTypeName(uint32_t type) {
  static const std::vector<std::string_view> kKernelNames = Split(
      "MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX ITRACE_START LOST_SAMPLES SWITCH "
      "SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE AUX_OUTPUT_HW_ID CALLCHAIN_DEFERRED",
      ' ');
  static const std::vector<std::string_view> kToolNames = Split(
      "ATTR EVENT_TYPE TRACING_DATA BUILD_ID FINISHED_ROUND ID_INDEX AUXTRACE_INFO AUXTRACE AUXTRACE_ERROR "
      "THREAD_MAP CPU_MAP STAT_CONFIG STAT STAT_ROUND EVENT_UPDATE TIME_CONV FEATURE COMPRESSED "
      "FINISHED_INIT COMPRESSED2 BPF_METADATA",
      ' ');
  if (type - 1 < kKernelNames.size()) return std::string(kKernelNames[type - 1]);
  if (type - kFirstToolRecord < kToolNames.size()) return std::string(kToolNames[type - kFirstToolRecord]);
  return fmt::format("UNKNOWN_{}", type);
}

}  // namespace ptop
