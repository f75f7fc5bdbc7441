#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hists/names/names.h"
#include "hists/profile_store.h"
#include "hists/tables/table.h"

namespace ptop {

// A function that the user picked. It holds no ids, so it outlives any Names.
struct FunctionRef {
  uint64_t value = 0;  // As TreeRequest has it. Its namesakes have the same.
  uint64_t code = 0;   // As ProfileStore::Hits has it.
  std::string symbol;
  std::string name;
  std::string full_name;
  Module module;
  Function function;  // Without its ids.

  // `name  in /usr/lib/libx.so`, or as much of that as fits.
  std::string Description(int cells) const;
};

// Nothing for a frame that stands for no code.
std::optional<FunctionRef> FunctionAt(const Names& names, FrameId frame, const Query& query);
// Nothing unless all samples of the row share a function.
std::optional<FunctionRef> FunctionOfRow(const Table& table, const Row& row);
// The function of `caller`'s module that has this symbol and range.
FunctionRef NeighbourOf(const FunctionRef& caller, const std::string& symbol, ElfAddress start, uint64_t size,
                        const Query& query);

// Builds, overloads and static functions that share a name share a row, but each has its own code.
struct Namesake {
  FunctionRef function;
  double self_percent = 0;
};
// The functions that the query shows as `shown` and that have samples of their own, the hottest first.
std::vector<Namesake> NamesakesOf(const FunctionRef& shown, ProfileStore& store, size_t event,
                                  const Query& query);

// Whether all samples of the row share their value of such a key.
bool RowHasKey(const Table& table, const Row& row, SortKey::Kind kind);

}  // namespace ptop
