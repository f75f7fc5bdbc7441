#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

namespace ptop {

// Which rows and branches are open. Holds one entry for each that the user has touched.
class Folds {
 public:
  // Of one item, worked out from its parent's.
  struct State {
    bool open = false;
    bool all_below = false;  // Whether what is below it is open, unless touched after `since`.
    uint32_t since = 0;
  };

  State top() const { return {true, all_open_, 0}; }

  State Of(uint64_t id, State parent, bool open_at_first = false) const {
    State state{parent.all_below || open_at_first, parent.all_below, parent.since};
    const auto found = choices_.find(id);
    if (found == choices_.end() || found->second.time <= parent.since) return state;
    const Choice& choice = found->second;
    if (choice.deep) return {choice.open, choice.open, choice.time};
    state.open = choice.open;
    return state;
  }

  // `deep` does the same to everything below it.
  void Set(uint64_t id, bool open, bool deep) { choices_[id] = {open, deep, ++clock_}; }

  void SetAll(bool open) {
    choices_.clear();
    all_open_ = open;
  }

 private:
  struct Choice {
    bool open = false;
    bool deep = false;
    uint32_t time = 0;
  };

  absl::flat_hash_map<uint64_t, Choice> choices_;
  bool all_open_ = false;
  uint32_t clock_ = 0;
};

}  // namespace ptop
