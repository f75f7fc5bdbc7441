#include "collector/records/off_cpu_payload.h"

#include <utility>

namespace ptop {

bool OffCpuPayloads::CarriedBy(const RecordedEvent& event) {
  return event.description.name == "offcpu-time" && (event.attr.sample_type & PERF_SAMPLE_RAW);
}

bool OffCpuPayloads::Unpack(RawSample& sample, bool swap) const {
  ByteReader payload(sample.raw, swap);
  const uint64_t task = payload.U64();
  sample.pid = static_cast<int32_t>(task);
  sample.tid = static_cast<int32_t>(task >> 32);
  // Some versions write a long wait with these two the other way round.
  if (const auto known = process_of_.find(sample.pid);
      known != process_of_.end() && known->second == sample.tid)
    std::swap(sample.pid, sample.tid);
  sample.period = payload.U64();
  sample.callchain = payload.Take(payload.U64(), sizeof(uint64_t));
  sample.cgroup_id = payload.U64();
  ByteReader chain(sample.callchain, swap);
  chain.U64();  // PERF_CONTEXT_USER
  sample.ip = chain.U64();
  return payload.ok();
}

}  // namespace ptop
