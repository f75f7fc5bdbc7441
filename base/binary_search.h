#pragma once

#include <cstddef>

namespace ptop {

// Binary search over the indices 0 to `size`, for tables that are searched in place: how many at the start
// satisfy the condition. Even if the table is out of order, the condition holds just before the result and
// fails at it.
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
