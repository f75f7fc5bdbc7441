#pragma once

#include <vector>

#include "collector/records/records.h"

namespace ptop {

// A sample that owns what it points to, for keeping past the call that brought it.
class OwnedSample {
 public:
  explicit OwnedSample(const SampleRecord& sample) : record_(sample) {
    record_.wait = nullptr;
    Own(record_.callchain, callchain_);
    Own(record_.user_registers.values, user_registers_);
    Own(record_.interrupt_registers.values, interrupt_registers_);
    Own(record_.branches, branches_);
    Own(record_.user_stack, user_stack_);
    Own(record_.copied, copied_);
  }
  OwnedSample(OwnedSample&&) = default;  // A vector's elements stay where they are.

  const SampleRecord& record() const { return record_; }
  size_t bytes() const { return bytes_; }

 private:
  template <typename Element>
  void Own(std::span<const Element>& view, std::vector<Element>& copy) {
    copy.assign(view.begin(), view.end());
    view = copy;
    bytes_ += view.size_bytes();
  }

  SampleRecord record_;
  std::vector<uint64_t> callchain_, user_registers_, interrupt_registers_;
  std::vector<perf_branch_entry> branches_;
  std::vector<std::byte> user_stack_, copied_;
  size_t bytes_ = sizeof(OwnedSample);
};

}  // namespace ptop
