#pragma once

#include <span>
#include <string>
#include <vector>

#include "hists/tables/table.h"
#include "ui/draw/line.h"
#include "ui/list/row_text.h"

namespace ptop {

// Shares the width of the list among its columns. Columns of text only grow until Reset, so that they stand
// still while rows come and go.
class Columns {
 public:
  void Reset() { widest_cells_.clear(); }
  // With kEndlessWidth nothing is cut, and there are no bars.
  void Fit(const Table& table, std::span<const RowText> rows, int width, bool wants_trend);

  bool has_trend() const;
  // A group has its events' names in a line above the titles.
  Lines Titles(const Table& table) const;
  Line Draw(const Table& table, const RowText& row) const;

 private:
  struct Column {
    enum class Kind { kMeasure, kChange, kRelativeChange, kBar, kTrend, kKey, kNestedKeys };
    Kind kind = Kind::kMeasure;
    Field field;
    size_t event = 0;
    std::string title;
    int width = 0;

    bool holds_text() const { return kind == Kind::kKey || kind == Kind::kNestedKeys; }
  };

  void ListColumns(const Table& table);
  void AddMeasure(const Table& table, const Field& field);
  void DropWhatCannotFit(size_t& main);
  void AddPictures(int spare, bool wants_trend);
  int UsedWidth() const;
  Line DrawCell(const Table& table, const RowText& row, const Column& column) const;

  std::vector<Column> columns_;
  std::vector<int> widest_cells_;  // By key.
  int width_ = 0;
  int bar_scale_ = 100;  // The percentage that fills a bar.
};

}  // namespace ptop
