#pragma once

#include <algorithm>
#include <span>

#include "hists/names/sample.h"
#include "hists/stacks/tally.h"

namespace ptop {

// What a Hists counts. It adds to Self in its first frame's row, and to Children in the row of each frame.
struct Entry {
  Context context;
  std::span<const FrameId> frames;
  ElfAddress instruction;
  Weight weight;
};

// An entry iterator turns a sample into size() entries.

// The sampled instruction alone.
class NormalIterator {
 public:
  explicit NormalIterator(const Sample& sample) : sample_(sample) {}

  size_t size() const { return 1; }
  Entry operator[](size_t /*index*/) const {
    return {sample_.context,
            sample_.stack.first(1),
            sample_.instruction,
            {static_cast<double>(sample_.count), static_cast<double>(sample_.period)}};
  }

 protected:
  const Sample& sample_;
};

// With its callers.
class CumulativeIterator : public NormalIterator {
 public:
  using NormalIterator::NormalIterator;

  Entry operator[](size_t index) const {
    Entry entry = NormalIterator::operator[](index);
    entry.frames = sample_.stack;
    return entry;
  }
};

// Weighted by the cost of the access, rather than by the period.
class MemoryIterator : public CumulativeIterator {
 public:
  using CumulativeIterator::CumulativeIterator;

  Entry operator[](size_t index) const {
    Entry entry = CumulativeIterator::operator[](index);
    entry.weight.period =
        static_cast<double>(std::max<uint64_t>(sample_.context.weight, 1)) * entry.weight.samples;
    return entry;
  }
};

// Each branch, as a sample of period one at its target.
class BranchIterator {
 public:
  explicit BranchIterator(const Sample& sample) : sample_(sample) {}

  size_t size() const { return sample_.branches.size(); }
  Entry operator[](size_t index) const {
    const Branch& branch = sample_.branches[index];
    const auto count = static_cast<double>(sample_.count);
    Entry entry{sample_.context, std::span(&branch.target, 1), {}, {count, count}};
    entry.context.branch_source = branch.source;
    entry.context.prediction = branch.prediction;
    entry.context.in_transaction = branch.in_transaction;
    entry.context.aborted = branch.aborted;
    entry.context.weight = branch.cycles;
    return entry;
  }

 private:
  const Sample& sample_;
};

}  // namespace ptop
