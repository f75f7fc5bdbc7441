#pragma once

#include <string>
#include <vector>

#include "hists/tables/table.h"
#include "ui/text_report.h"

namespace ptop {

// The titles and rows of one table, in columns or between separators.
class TableText {
 public:
  TableText(const Table& table, const TextStyle& style);

  void AppendTitles(std::string& out) const;
  void AppendRow(size_t row, std::string& out) const;

 private:
  struct Column {
    enum class Kind { kKey, kMeasure, kChange, kRelativeChange };
    Kind kind = Kind::kMeasure;
    Measure measure = Measure::kOverhead;
    std::string title;
    size_t width = 0;                // Of a key's cell, or of one event's figure.
    bool cuts = false;               // The user chose the width.
    std::vector<std::string> cells;  // A key's, by row.
  };

  void AddMeasure(Measure measure, size_t chosen_width);
  void AddKey(const SortKey& key, size_t chosen_width);
  void AddHierarchy();
  std::string CellText(const Row& row, const SortKey& key) const;
  std::string FigureText(const Column& column, const Row& row, size_t event) const;
  const char* ColorOf(const Column& column, const Row& row, size_t event) const;
  void AppendFigures(const Column& column, const Row& row, std::string& out) const;
  size_t WidthOf(const Column& column) const;
  bool IsSeparated() const { return !style_.field_separator.empty(); }

  const Table& table_;
  const TextStyle& style_;
  std::vector<Column> columns_;
  size_t deepest_indent_ = 0;  // Of a hierarchy.
};

}  // namespace ptop
