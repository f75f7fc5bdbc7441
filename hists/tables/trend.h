#pragma once

#include <deque>
#include <vector>

#include "hists/query/query.h"
#include "hists/tables/table.h"

namespace ptop {

// The shares of the heaviest rows in each interval of the last minute. Its RowSet's lock guards it. It
// holds at most a fixed number of parts, which short intervals share.
class Trend {
 public:
  struct Part {
    RowId row{};
    float self = 0;
    float children = 0;
  };
  struct Wholes {
    double absolute = 0;
    double self = 0;
    double children = 0;
  };

  void Add(double seconds, Wholes wholes, std::vector<Part> parts);
  // Percentages, oldest first.
  std::vector<float> Of(RowId row, const Query& query) const;

 private:
  struct Interval {
    double seconds = 0;
    Wholes wholes;
    std::vector<Part> parts;  // By row.
  };

  std::deque<Interval> intervals_;
  double seconds_ = 0;
};

}  // namespace ptop
