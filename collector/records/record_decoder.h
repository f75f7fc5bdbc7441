#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/byte_reader.h"
#include "base/status.h"
#include "collector/records/off_cpu_payload.h"
#include "collector/records/raw_record.h"
#include "collector/records/records.h"

namespace ptop {

// Turns the kernel's raw records, from a ring or a file, into calls on a sink. One thread at a time.
// Holds an entry for each id, and with inherited group reads one for each id and living thread.
class RecordDecoder {
 public:
  explicit RecordDecoder(std::vector<RecordedEvent> events, bool foreign_byte_order = false);

  const std::vector<RecordedEvent>& events() const { return events_; }
  // For a descriptor that was opened later. A `period` replaces its event's.
  void AddId(uint64_t id, size_t event, uint64_t period = 0);
  // For one that was closed, once its last record is decoded.
  void RemoveId(uint64_t id);
  // `record` starts at its header. A sample that read a group becomes one for each member that counted.
  // Unknown types are skipped. With `trimmed`, its samples are marked so.
  Status Decode(Bytes record, RecordSink& sink, bool trimmed = false);
  // Zero for a record that has none.
  uint64_t TimeOf(Bytes record) const;
  // Nothing if the record's id is not known.
  std::optional<size_t> EventOf(Bytes record) const;
  // Samples that were skipped for that reason.
  uint64_t orphan_samples() const { return orphan_samples_; }

 private:
  Status DecodeSample(Bytes record, RecordSink& sink, bool trimmed);
  void EmitPerCounter(const RawSample& raw, SampleRecord& sample, RecordSink& sink);
  Status DecodeSideBand(Bytes record, RecordSink& sink);
  void CountLost(size_t event, uint64_t count, uint64_t& advice_counts, RecordSink& sink);
  std::optional<size_t> EventWithId(uint64_t id) const;
  std::span<const uint64_t> Words(Bytes bytes, std::vector<uint64_t>& spare) const;
  std::span<const perf_branch_entry> Branches(Bytes bytes);

  std::vector<RecordedEvent> events_;
  bool swap_;
  bool same_layout_ = true;
  bool build_ids_asked_for_ = false;
  absl::flat_hash_map<uint64_t, size_t> event_by_id_;
  absl::flat_hash_map<uint64_t, uint64_t> period_by_id_;
  // The last value of each counter, by thread and then by id.
  absl::flat_hash_map<int32_t, absl::flat_hash_map<uint64_t, uint64_t>> counter_values_;
  std::optional<OffCpuPayloads> off_cpu_;  // If an event carries them.
  uint64_t orphan_samples_ = 0;
  // perf ends a recording with totals of the losses that the rings have mostly reported already.
  uint64_t lost_by_rings_ = 0;
  uint64_t lost_by_totals_ = 0;
  // For fields that are unaligned or swapped.
  std::vector<uint64_t> callchain_, user_registers_, interrupt_registers_;
  std::vector<perf_branch_entry> branches_;
};

}  // namespace ptop
