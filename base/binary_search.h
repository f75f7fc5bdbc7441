#pragma once

#include <cstddef>

namespace ptop {

// How many of the first `size` indices satisfy a condition that holds for a prefix of them. It is for tables
// that are searched in place. If one is out of order, the condition still holds at the result minus one and
// fails at the result.
template <typename Condition>
size_t CountWhile(size_t size, Condition holds) {
  size_t low = 0;
  while (low < size) {
    const size_t middle = low + (size - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}

}  // namespace ptop
