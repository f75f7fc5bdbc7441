#pragma once

#include <cstddef>

#include "base/prefetch.h"
#include "hists/names/names.h"
#include "hists/stacks/stack_store.h"

namespace ptop {

// For a pass over the store that has reached `stack`. Among many functions each leaf misses the cache twice,
// at its frame and then at its function, so both are asked for some stacks ahead.
inline void ReadAhead(const StackStore& store, const StackStore::Stack& stack, const Names& names) {
  constexpr size_t kLead = 8;
  const auto& stacks = store.stacks();
  const size_t index = &stack - stacks.data();
  if (index + 2 * kLead >= stacks.size()) return;
  PrefetchLine(&names[store.FramesOf(stacks[index + 2 * kLead]).front()]);
  const Function& function = names.FunctionOf(store.FramesOf(stacks[index + kLead]).front());
  PrefetchLine(&function);
  PrefetchLine(&function + 1);  // Its hash.
}

}  // namespace ptop
