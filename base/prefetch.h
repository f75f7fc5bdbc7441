#pragma once

namespace ptop {

[[gnu::always_inline]] inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches to have no effect, and drops the calls to it.
  asm volatile("");
}

}  // namespace ptop
