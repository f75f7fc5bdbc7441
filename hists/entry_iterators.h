#pragma once

#include <algorithm>

#include "hists/names/sample.h"
#include "hists/stacks/tally.h"

namespace ptop {

// What a Hists counts. It adds to Self in its first frame's row, and to Children in the row of each frame.
struct Entry {
  const Context& context;
  CallStack frames;
  ElfAddress instruction;
  Weight weight;
};

// The entry iterator of a mode: calls `add_entry_cb` with each of the sample's entries.
template <typename Callback>
void ForEachEntry(Mode mode, const Sample& sample, Callback&& add_entry_cb) {
  const auto count = static_cast<double>(sample.count);
  if (mode != Mode::kBranch) {
    // A memory access weighs what it cost, whatever the period.
    const double period = mode == Mode::kMemory
                              ? static_cast<double>(std::max<uint64_t>(sample.context.weight, 1)) * count
                              : static_cast<double>(sample.period);
    return add_entry_cb(Entry{sample.context, sample.stack, sample.instruction, {count, period}});
  }
  // Each branch is a sample of period one at its target.
  Context context = sample.context;
  for (const Branch& branch : sample.branches) {
    context.branch_source = branch.source;
    context.prediction = branch.prediction;
    context.in_transaction = branch.in_transaction;
    context.aborted = branch.aborted;
    context.weight = branch.cycles;
    add_entry_cb(Entry{context, CallStack({&branch.target, 1}), {}, {count, count}});
  }
}

}  // namespace ptop
