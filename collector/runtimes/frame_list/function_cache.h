#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>

namespace ptop {

// Words that were copied at the sample, and together tell a function from any that takes its address later.
using FunctionKey = std::array<uint64_t, 6>;

// What has been read of one process's functions. A `Function` has a method `bytes`.
template <typename Function>
class FunctionCache {
 public:
  // `read` gives an optional Function. If that is empty, it is tried again in the next batch. The result is
  // valid until Forget.
  template <typename Read>
  Function* Find(const FunctionKey& key, uint64_t batch, const Read& read) {
    const auto [place, is_new] = entries_.try_emplace(key);
    Entry& entry = place->second;
    if (is_new) bytes_ += sizeof *place;
    if (!entry.function && entry.read_in_batch != batch) {
      entry = {read(), batch};
      if (entry.function) bytes_ += entry.function->bytes();
    }
    return entry.function ? &*entry.function : nullptr;
  }

  // For what a function took on after it was read.
  void Charge(size_t bytes) { bytes_ += bytes; }
  size_t bytes() const { return bytes_; }
  void Forget() { *this = {}; }

 private:
  struct Entry {
    std::optional<Function> function;
    uint64_t read_in_batch = 0;
  };

  absl::node_hash_map<FunctionKey, Entry> entries_;
  size_t bytes_ = 0;
};

}  // namespace ptop
