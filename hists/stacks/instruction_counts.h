#pragma once

#include <cstdint>
#include <vector>

#include "base/addresses.h"
#include "hists/names/identity.h"
#include "hists/names/name_copier.h"
#include "hists/stacks/tally.h"

namespace ptop {

struct InstructionHits {
  ElfAddress address;
  double samples = 0;
  double period = 0;
};

// Hits for each instruction. Its Hists locks it. At `max_bytes` the coldest half is forgotten.
class InstructionCounts {
 public:
  void Add(FunctionId function, ElfAddress address, const Weight& weight, size_t max_bytes);
  void EndInterval(double decay);
  // By address.
  std::vector<InstructionHits> Of(const Names& names, uint64_t function, Window window) const;
  // Keeps the hits of the functions that the copier has copied or has room for.
  void Translate(NameCopier& copier);

 private:
  struct Counter {
    FunctionId function{};
    ElfAddress address;
    Tally tally;
  };

  Tally& TallyOf(FunctionId function, ElfAddress address);
  void ForgetColdest(size_t kept);

  LargeVector<Counter> counters_;
  IdentityIndex index_;
  Tally whole_;
};

}  // namespace ptop
