#include "collector/file/recorded_fields.h"

#include <algorithm>

#include "collector/file/recorded_events.h"
#include "collector/file/recording_origin.h"

namespace ptop {
namespace {

template <typename Predicate>
bool AnyRecordedAttr(const FileHeader& header, Predicate holds) {
  return std::any_of(header.events.begin(), header.events.end(),
                     [&](const RecordedEvent& event) { return holds(event.attr); });
}

Status CheckRecordedRegister(const FileHeader& header, const std::string& name) {
  const Architecture& architecture = ArchitectureOf(RecordedArch(header));
  if (!RecordsField(header, PERF_SAMPLE_REGS_INTR)) {
    return Failure("the recording has no interrupt registers for reg.{}; record with perf record -I", name);
  }
  const std::optional<int> number = architecture.PerfRegisterNamed(name);
  if (!number)
    return UsageError("the recording's architecture, {}, has no register {}", architecture.name, name);
  if (AnyRecordedAttr(header,
                      [&](const perf_event_attr& attr) { return attr.sample_regs_intr >> *number & 1; })) {
    return OkStatus();
  }
  return Failure("the recording lacks register {0}; record with perf record --intr-regs={0}", name);
}

// --call-graph dwarf sets the data source too, with nothing in it.
bool RecordsMemoryAccesses(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_DATA_SRC) &&
         ((attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE) || !(attr.sample_type & PERF_SAMPLE_STACK_USER));
}

}  // namespace

bool RecordsField(const FileHeader& header, uint64_t field) {
  return AnyRecordedAttr(header,
                         [&](const perf_event_attr& attr) { return (attr.sample_type & field) != 0; });
}

Status CheckRecorded(const FileHeader& header, const Needs& needs) {
  if (needs.cgroups && !RecordsField(header, PERF_SAMPLE_CGROUP))
    return Failure("the recording has no cgroups; record with perf record --all-cgroups");
  if (needs.command_lines)
    return Failure("a recording has no command lines; sample with ptop -s cmdline, or sort by pid");
  if (needs.times && !RecordsField(header, PERF_SAMPLE_TIME))
    return Failure("the recording's samples have no times; record with perf record -T");
  if (needs.weights && needs.mode != Mode::kMemory && !RecordsField(header, PERF_SAMPLE_WEIGHT_TYPE))
    return Failure("the recording's samples have no weights; record with perf record -W");
  if (needs.mode == Mode::kBranch && !RecordsField(header, PERF_SAMPLE_BRANCH_STACK)) {
    return Failure("the recording has no branch stacks; record with perf record -b");
  }
  if (needs.mode == Mode::kMemory && !AnyRecordedAttr(header, RecordsMemoryAccesses)) {
    return Failure("the recording has no memory samples; record with perf mem record, or perf record -d");
  }
  for (const std::string& name : needs.registers) RETURN_IF_ERROR(CheckRecordedRegister(header, name));
  return OkStatus();
}

}  // namespace ptop
