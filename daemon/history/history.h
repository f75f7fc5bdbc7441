#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "daemon/history/backlog.h"
#include "daemon/history/history_reader.h"
#include "daemon/history/policy.h"
#include "daemon/history/state_directory.h"
#include "daemon/history/store.h"

namespace ptop {

// The daemon's past. A thread of its own writes, rolls up and expires, and outlasts a full disk and a damaged
// or removed store. Its memory is the backlog and one roll-up in the making.
class History : public HistoryReader {
 public:
  struct Unpushed {
    StoredProfile span;
    std::string packed;
    int64_t passed_over = 0;  // Intervals before it that were never pushed and now cannot be.
  };

  static StatusOr<std::unique_ptr<History>> Open(const std::string& directory, const Retention& retention);
  // Makes a last try at the closed intervals.
  ~History() override;

  // These never wait for the disk. The first two are for the main thread only.

  Status AddSlice(PackedProfile slice) { return backlog_.AddSlice(std::move(slice)); }
  Status CloseInterval();
  void SetRetention(const Retention& retention);
  TimeRange Extent() const;
  // Why history is not being written; empty if it is.
  std::string Trouble() const;

  // These may. Any thread.

  // Until the writer has done all that it can for now.
  void AwaitWriter();
  StatusOr<Window> Cover(TimeRange range) override;
  StatusOr<std::string> ProfileOf(const StoredProfile& span) override;
  StatusOr<std::vector<std::optional<double>>> Load(TimeRange range, size_t steps) override;
  StatusOr<std::vector<TimeRange>> StalledIntervals(TimeRange range) override;
  StatusOr<std::optional<Unpushed>> NextToPush(int64_t ending_after);
  void MarkPushed(const StoredProfile& span);

 private:
  History(StateDirectory directory, const Retention& retention);

  void Work();
  // If it cannot be written, that is the error, and what it holds can still be read.
  Status OpenStore();
  Status KeepStoreOpen();
  Status UpdateExtent();  // Under store_mutex_.
  Status Tend(const Retention& retention);
  Status WriteBacklog();
  StatusOr<bool> RollUpOne(const Retention& retention);
  Status SetStoreAside(const Status& damage);
  void Report(const Status& status);
  // Passes damage that a reader met on to the writer.
  template <typename Result>
  Result Noticing(Result result);

  StateDirectory directory_;  // The writer's own.
  Backlog backlog_;

  std::mutex store_mutex_;  // Held during I/O. An interval moves from the backlog to the store under it.
  std::optional<HistoryStore> store_;
  bool writable_ = false;
  int64_t pushed_id_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Retention retention_;
  TimeRange stored_extent_;
  std::string trouble_;
  Status damage_;
  bool work_due_ = true;
  bool working_ = false;
  bool stopping_ = false;

  // The writer's own.
  std::optional<int64_t> newest_end_;  // Of the last interval that it wrote.
  int64_t trimmed_to_bytes_ = 0;
  std::thread writer_;
};

}  // namespace ptop
