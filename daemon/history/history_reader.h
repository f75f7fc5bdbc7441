#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/history/store.h"

namespace ptop {

// What `ptop attach` may ask of history, be it a running daemon's or a directory's.
class HistoryReader {
 public:
  struct Window {
    std::vector<StoredProfile> stored;
    std::vector<PackedProfile> unwritten;
  };

  virtual ~HistoryReader() = default;

  virtual StatusOr<Window> Cover(TimeRange range) = 0;
  // A NotFound error if it has expired since Cover.
  virtual StatusOr<std::string> ProfileOf(const StoredProfile& span) = 0;
  virtual StatusOr<std::vector<std::optional<double>>> Load(TimeRange range, size_t steps) = 0;
  // Those that touch the range, in no order.
  virtual StatusOr<std::vector<TimeRange>> StalledIntervals(TimeRange range) = 0;
};

}  // namespace ptop
