#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "collector/rings/flood_filter.h"
#include "collector/rings/record_filters.h"
#include "collector/rings/record_queue.h"
#include "collector/rings/record_watcher.h"
#include "collector/rings/ring_merger.h"
#include "collector/rings/stack_piece_reader.h"

namespace ptop {

// From the start, for one event.
struct ReadTally {
  uint64_t seen = 0;      // Other tasks' samples too.
  uint64_t admitted = 0;  // The target's samples, those dropped included.
  uint64_t period = 0;    // Of those.

  uint64_t dropped = 0;
  uint64_t reported_lost = 0;  // By LOST records.
};

// Moves the target's records from the rings to the queue. As the queue fills it trims stacks, then keeps only
// leaves, then drops samples. Other records at worst wait in their rings, unless they are part of a flood.
// Reader thread only. Holds an entry for each open descriptor.
class RecordReader {
 public:
  struct Pass {
    bool complete = true;
    bool saw_tasks = false;     // There were records in the rings of mappings and tasks.
    bool saw_mappings = false;  // And some that the resolver should act on soon.
    bool missed_file = false;   // A process had gone, and may have taken a file with it.
    uint64_t task_records = 0;  // How many of them,
    uint64_t held_records = 0;  // and how many of those a filter kept from the resolver.
  };

  RecordReader(std::vector<perf_event_attr> attrs, RecordQueue& queue)
      : attrs_(std::move(attrs)), tallies_(attrs_.size()), queue_(queue) {}

  void AddRing(Ring ring) { merger_.Add(ring); }
  // Samples with any other id are not ours, or not yet.
  void AddId(uint64_t id, size_t event, size_t turn = 0) {
    event_by_id_[id] = {static_cast<uint32_t>(event), static_cast<uint32_t>(turn * attrs_.size() + event)};
  }
  void RemoveId(uint64_t id) { event_by_id_.erase(id); }
  // Of an event through which the BPF program writes, with kLiveSampleType and raw data.
  void AddCopyId(uint64_t id) { copy_ids_.insert(id); }
  StackPieceReader& stack_pieces() { return stack_pieces_; }
  void SetFilter(std::function<bool(const RingRecord&)> admits) { admits_ = std::move(admits); }
  void SetWatcher(RecordWatcher* watcher) { watcher_ = watcher; }
  void ExpectTwins() { expect_twins_ = true; }
  // `on_shed` must take effect in order with the queue.
  void FilterFloods(std::function<void(ShedMappings)> on_shed) {
    floods_.emplace([this](Bytes record) { QueueWhole(record); }, std::move(on_shed));
  }
  // When the events that it chose among have been replaced.
  void ForgetTwins() { twins_ = {}; }
  // Per-CPU events have none.
  void ExpectNoTwins() { expect_twins_ = false; }

  Pass Read();

  const std::vector<ReadTally>& tallies() const { return tallies_; }
  uint64_t lost_records(RingKind kind) const { return lost_records_[static_cast<size_t>(kind)]; }
  // Whether the kernel may have lost samples since the last call.
  bool TakeLossSuspected() {
    const bool crowded = merger_.TakeCrowded();
    return std::exchange(loss_reported_, false) || crowded;
  }

 private:
  struct Origin {
    uint32_t event = 0;
    uint32_t job = 0;
  };

  bool Admits(const RingRecord& record, size_t job);
  void OnSample(const RingRecord& record);
  void QueueSample(const RingRecord& record, size_t event, bool has_copy);
  void KeepCopy(const RingRecord& record);
  void OnLost(const RingRecord& record);
  void OnSideBand(const RingRecord& record, Pass& pass);
  void QueueWhole(Bytes record, StackPortion portion = StackPortion::kWhole);

  const std::vector<perf_event_attr> attrs_;
  std::vector<ReadTally> tallies_;
  RecordQueue& queue_;
  RingMerger merger_;
  absl::flat_hash_map<uint64_t, Origin> event_by_id_;
  std::function<bool(const RingRecord&)> admits_;
  // The program's records come just before their sample, in the same ring, and wait here for it.
  struct WaitingCopy {
    int32_t tid = -1;
    std::vector<uint64_t> words;
    std::shared_ptr<const CopiedStack> stack;
  };
  StackPieceReader stack_pieces_;
  absl::flat_hash_set<uint64_t> copy_ids_;
  std::vector<WaitingCopy> copies_;  // By ring.
  RecordWatcher* watcher_ = nullptr;
  TwinFilter twins_;
  std::optional<FloodFilter> floods_;
  bool expect_twins_ = false;
  bool loss_reported_ = false;
  uint64_t lost_records_[3] = {};
};

}  // namespace ptop
