#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/hash.h"
#include "base/text.h"
#include "hists/profile_source.h"

namespace ptop {

inline Query QueryOf(const ColumnChoices& choices, Query query = {}) {
  const Status status = ChooseColumns(choices, query);
  EXPECT_TRUE(status.ok()) << status;
  return query;
}

// ProfileStore that tests fill by naming stacks.
class MadeUpSamples : public ProfileSource {
 public:
  struct Who {
    std::string comm = "demo";
    int pid = 7;
    int tid = 7;
    size_t event = 0;
    uint64_t period = 1000;  // Of each sample.
    Context context;         // For the rest.
  };

  explicit MadeUpSamples(StoreOptions options,
                         std::vector<EventDescription> events = {{.name = "cpu-clock",
                                                                  .unit = Unit::kCpuNanoseconds,
                                                                  .has_stacks = true}})
      : query_(options.query), store_(std::move(events), std::move(options)) {}

  // `FUNCTION` in the module `demo`, or `MODULE!FUNCTION`.
  FrameId FrameOf(std::string_view text) {
    if (text == "[truncated]") return kTruncatedFrame;
    const size_t mark = text.find('!');
    const std::string module(mark == std::string_view::npos ? "demo" : text.substr(0, mark));
    const std::string_view symbol = text.substr(mark + 1);
    Names& names = store_.names();
    const Function function{
        names.Intern(Module{.name = module,
                            .build_id = build_id,
                            .kind = module == "[kernel]" ? Module::Kind::kKernel : Module::Kind::kFile}),
        names.Intern(symbol), ElfAddress{HashText(symbol, HashText(build_id)) >> 40}, 16,
        module == "[kernel]" ? Level::kKernel : Level::kUser};
    return names.Intern(Frame{.function = names.Intern(function)});
  }

  // `stack` is `ROOT;…;LEAF`.
  void Add(std::string_view stack, uint64_t count, const Who& who) {
    std::vector<FrameId> frames;
    for (const std::string_view frame : Split(stack, ';')) frames.insert(frames.begin(), FrameOf(frame));
    Add(frames, count, who);
  }
  void Add(std::string_view stack, uint64_t count = 1) { Add(stack, count, Who()); }
  void Add(std::span<const FrameId> frames, uint64_t count, const Who& who) {
    Sample sample{.event = static_cast<uint32_t>(who.event),
                  .context = who.context,
                  .stack = frames,
                  .period = count * who.period,
                  .count = count};
    sample.context.pid = who.pid;
    sample.context.tid = who.tid;
    sample.context.comm = sample.context.process = store_.names().Intern(who.comm);
    if (store_.names().FunctionOf(frames.front()).level == Level::kKernel)
      sample.context.level = Level::kKernel;
    std::ignore = store_.Add(std::span(&sample, 1));
  }

  // Ends an interval that takes no time, so that nothing decays.
  Table Ask(const Query& query) {
    store_.EndInterval(0);
    return store_.Snapshot(0, query);
  }
  Table Ask() { return Ask(query_); }

  ProfileStore& store() override { return store_; }
  SourceState State() override { return state; }
  Status Refresh() override { return OkStatus(); }

  std::string build_id = "01";  // Of the modules of the frames that are named from now on.
  SourceState state{.title = "demo"};

 private:
  const Needs& provided() const override { return provided_; }
  Status Provide(const SortKey& key) override {
    AddNeeds(key, provided_);
    return OkStatus();
  }

  Needs provided_;
  Query query_;
  ProfileStore store_;
};

// A row's cells, joined by spaces.
inline std::string CellsOf(const Table& table, const Row& row) {
  std::string cells;
  for (const SortKey& key : table.query.keys) cells += (cells.empty() ? "" : " ") + table.Cell(row, key);
  return cells;
}

inline std::vector<std::string> RowOrder(const Table& table) {
  std::vector<std::string> rows;
  for (const Row& row : table.rows) rows.push_back(CellsOf(table, row));
  return rows;
}

using SharesByRow = std::map<std::string, double>;

// Rounded to three places.
inline SharesByRow RowShares(const Table& table, Measure measure) {
  SharesByRow shares;
  for (const Row& row : table.rows)
    shares[CellsOf(table, row)] +=
        static_cast<double>(std::llround(table.MeasureOf(row, measure) * 1000)) / 1000;
  return shares;
}

}  // namespace ptop
