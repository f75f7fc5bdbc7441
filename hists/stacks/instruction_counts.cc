#include "hists/stacks/instruction_counts.h"

#include <map>
#include <utility>

namespace ptop {

Tally& InstructionCounts::TallyOf(FunctionId function, ElfAddress address) {
  const auto [place, added] = index_.try_emplace(Mix(address.value, function), counters_.size());
  if (added) counters_.push_back({function, address, {}});
  return counters_[place->second].tally;
}

void InstructionCounts::Add(FunctionId function, ElfAddress address, const Weight& weight, size_t max_bytes) {
  TallyOf(function, address) += weight;
  whole_ += weight;
  const size_t most = max_bytes / (sizeof(Counter) + kIndexEntryBytes);
  if (counters_.size() > most) ForgetColdest(most / 2);
}

void InstructionCounts::ForgetColdest(size_t kept) {
  std::vector<uint32_t> ranked =
      ByImportance(counters_, whole_, [](const Counter& counter) -> const Tally& { return counter.tally; });
  ranked.resize(kept);
  const LargeVector<Counter> old = std::exchange(counters_, {});
  index_.clear();
  for (const uint32_t index : ranked) TallyOf(old[index].function, old[index].address) = old[index].tally;
}

void InstructionCounts::EndInterval(double decay) {
  for (Counter& counter : counters_) counter.tally.EndInterval(decay);
  whole_.EndInterval(decay);
}

std::vector<InstructionHits> InstructionCounts::Of(const Names& names, uint64_t function,
                                                   Window window) const {
  std::map<ElfAddress, Weight> by_address;
  for (const Counter& counter : counters_) {
    const Weight& weight = counter.tally.In(window);
    if (!weight.empty() && names.HashOf(counter.function) == function) by_address[counter.address] += weight;
  }
  std::vector<InstructionHits> hits;
  hits.reserve(by_address.size());
  for (const auto& [address, weight] : by_address) hits.push_back({address, weight.samples, weight.period});
  return hits;
}

void InstructionCounts::Translate(NameCopier& copier) {
  index_.clear();
  for (const Counter& counter : std::exchange(counters_, {})) {
    if (copier.HasRoomFor(counter.function) || copier.HasCopied(counter.function))
      TallyOf(copier.Copy(counter.function), counter.address) += counter.tally;
  }
}

}  // namespace ptop
