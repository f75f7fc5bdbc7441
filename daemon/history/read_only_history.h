#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/history/history_reader.h"

namespace ptop {

// The history in a state directory, read with no daemon. Nothing there is changed or locked, so it may be a
// read-only copy, and a daemon may start on it at any time. One thread at a time.
class ReadOnlyHistory : public HistoryReader {
 public:
  // `path` is the directory, or a database that was in one.
  explicit ReadOnlyHistory(const std::string& path);

  // Call it first.
  Status Open();
  // Whether a daemon has written there since this was made. If so, no answer and no error can be trusted.
  bool Outdated() const { return FileStamps() != stamps_; }
  TimeRange Extent() const { return extent_; }

  StatusOr<Window> Cover(TimeRange range) override;
  StatusOr<std::string> ProfileOf(const StoredProfile& span) override { return store_->ProfileOf(span); }
  StatusOr<std::vector<std::optional<double>>> Load(TimeRange range, size_t steps) override;
  StatusOr<std::vector<TimeRange>> StalledIntervals(TimeRange range) override {
    return store_->StalledIntervals(range);
  }

 private:
  std::vector<int64_t> FileStamps() const;

  const std::string database_path_;
  const std::vector<int64_t> stamps_;
  std::optional<HistoryStore> store_;
  TimeRange extent_;
};

}  // namespace ptop
