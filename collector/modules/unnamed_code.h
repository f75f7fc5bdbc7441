#pragma once

#include <absl/container/btree_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <utility>

#include "symbols/jit/jit_files.h"

namespace ptop {

// The places in one process's generated code that were sampled before they had a name. Many JITs buffer their
// files, or write them at exit. Since an address may hold other code by then, a place is an address during a
// span of time.
class UnnamedCode {
 public:
  struct Place {
    RuntimeAddress address;
    uint64_t span = 0;  // Its number.

    auto operator<=>(const Place&) const = default;
  };

  // Returns false if there is no room for it.
  bool Add(RuntimeAddress address);
  // Ends the present span if it is over at this time, and says whether that one had any places.
  bool AdvanceTo(uint64_t time);
  uint64_t span() const { return span_; }
  uint64_t span_end() const { return has_places_in_span_ ? span_end_ : UINT64_MAX; }
  // Until this is called there is one endless span, as suits a perf map, which has no times.
  void UseTimes() { uses_times_ = true; }

  void OnCode(const JitCode& code);
  // Gives the places that have been named, and forgets them.
  void TakeNamed(absl::FunctionRef<void(Place, std::string)> take);
  void Forget() { places_.clear(); }
  bool empty() const { return places_.empty(); }
  size_t memory_bytes() const { return places_.size() * 80; }

 private:
  struct Naming {
    uint64_t from = 0;
    uint64_t until = 0;
    std::string name;
    bool ambiguous = false;
  };

  absl::btree_map<Place, Naming> places_;
  uint64_t now_ = 0;
  uint64_t span_ = 0;
  uint64_t span_end_ = UINT64_MAX;
  uint64_t namings_ = 0;  // Since TakeNamed.
  bool has_places_in_span_ = false;
  bool uses_times_ = false;
};

}  // namespace ptop
