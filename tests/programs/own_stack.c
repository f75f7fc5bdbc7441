// A library for tests to load: it calls back from a known chain, with this thread's registers in perf's
// order. Right: chain_top > chain_middle > chain_bottom > load_registers.
#include <alloca.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))

// `mask` has a bit for each of perf's registers that `values` holds.
typedef void Callback(uint64_t mask, const uintptr_t* values, void* argument);

NOINLINE void load_registers(Callback* callback, void* argument) {
  uintptr_t values[5];
#if defined(__x86_64__)
  const uint64_t mask = 1 << 1 | 7 << 6;  // BX, BP, SP, IP.
  __asm__ volatile(
      "mov %%rbx, (%0); mov %%rbp, 8(%0); mov %%rsp, 16(%0); lea (%%rip), %%rax; mov %%rax, 24(%0)"
      :
      : "r"(values)
      : "rax", "memory");
#elif defined(__aarch64__)
  const uint64_t mask = 15ULL << 29;  // X29, LR, SP, PC.
  __asm__ volatile("stp x29, x30, [%0]; mov x9, sp; adr x10, .; stp x9, x10, [%0, 16]"
                   :
                   : "r"(values)
                   : "x9", "x10", "memory");
#elif defined(__arm__)
  const uint64_t mask = 1 << 7 | 1 << 11 | 7 << 13;  // R7, R11, SP, LR, PC.
  __asm__ volatile(
      "str r7, [%0]; str r11, [%0, #4]; mov r3, sp; str r3, [%0, #8]; str lr, [%0, #12];"
      "mov r3, pc; str r3, [%0, #16]"
      :
      : "r"(values)
      : "r3", "memory");
#endif
  callback(mask, values, argument);
}

// Its frame has no fixed size, so its rule goes through the frame pointer.
NOINLINE void chain_bottom(Callback* callback, void* argument, int bytes) {
  __asm__ volatile("" : : "r"(alloca(bytes)) : "memory");
  load_registers(callback, argument);
}

NOINLINE void chain_middle(Callback* callback, void* argument) { chain_bottom(callback, argument, 200); }

NOINLINE void chain_top(Callback* callback, void* argument) { chain_middle(callback, argument); }
