#include "daemon/privilege/open_policy.h"

#include "base/files.h"
#include "base/text.h"

namespace ptop {
namespace {

constexpr uint64_t kAllowedSampleFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP | PERF_SAMPLE_BRANCH_STACK |
    PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;

// These read a path or a symbol through a pointer in the attribute.
bool IsProbeType(uint32_t type) {
  for (const char* pmu : {"kprobe", "uprobe"}) {
    const StatusOr<std::string> text = ReadFile(fmt::format("/sys/bus/event_source/devices/{}/type", pmu));
    if (text.ok() && ParseInteger<uint32_t>(Trim(*text)) == type) return true;
  }
  return false;
}

}  // namespace

bool MayOpen(const OpenRequest& request) {
  const perf_event_attr& attr = request.attr;
  // With a larger size the kernel would read past the attribute.
  if (attr.size > sizeof attr) return false;
  // Raw data would open up tracepoints. This event has only what ptop's own program writes.
  const bool is_copy_output = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_BPF_OUTPUT;
  if ((attr.sample_type & ~kAllowedSampleFields) != (is_copy_output ? uint64_t{PERF_SAMPLE_RAW} : 0))
    return false;
  if (attr.sigtrap || attr.aux_output || attr.text_poke) return false;
  return attr.type != PERF_TYPE_BREAKPOINT && (attr.type < PERF_TYPE_MAX || !IsProbeType(attr.type));
}

}  // namespace ptop
