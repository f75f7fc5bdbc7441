// Runs at each sample, and copies what plans describe: a language's lists of frames, and the parts of a stack
// that the kernel's dump lacks. It only copies: user space checks and names all of it.
// It includes no system header, so that one command builds it for any architecture.

#define SECTION(name) __attribute__((section(name), used))
#define KERNEL_TYPE __attribute__((preserve_access_index))
// libbpf reads a map's settings from these types.
#define MAP_NUMBER(name, value) int(*name)[value]

// Helpers, by their numbers in the kernel's ABI.
static void* (*const map_lookup)(void* map, const void* key) = (void*)1;
static long (*const perf_event_output)(void* context, void* map, unsigned long flags, void* data,
                                       unsigned long size) = (void*)25;
static long (*const read_user)(void* to, unsigned size, unsigned long from) = (void*)112;
static long (*const read_kernel)(void* to, unsigned size, const void* from) = (void*)113;
static void* (*const current_task_btf)(void) = (void*)158;
static long (*const task_registers)(void* task) = (void*)175;

// Places among the registers that the kernel saves.
#ifdef PTOP_FOR_aarch64
enum {
  kGoroutineRegister = 28,
  kFramePointerRegister = 29,
  kStackPointerRegister = 31,
  kProgramCounterRegister = 32
};
#else
enum {
  kGoroutineRegister = 1,
  kFramePointerRegister = 4,
  kStackPointerRegister = 19,
  kProgramCounterRegister = 16
};
#endif

struct bpf_perf_event_data {
  unsigned long registers[33];
};

struct {
  MAP_NUMBER(type, 4);  // A perf event for each CPU.
  MAP_NUMBER(key_size, 4);
  MAP_NUMBER(value_size, 4);
} outputs SECTION(".maps");
enum { kThisCpu = 0xffffffffU };

// The loader sets it where the kernel has task_registers, from 5.15.
const volatile int has_task_registers = 0;

// For a sample in the kernel. Zero where it cannot be had.
static __attribute__((always_inline)) unsigned long SavedUserRegister(unsigned place) {
  unsigned long value = 0;
  if (has_task_registers)
    read_kernel(&value, sizeof value, (unsigned long*)task_registers(current_task_btf()) + place);
  return value;
}

#define USER_REGISTER(context, place)                                                     \
  ((long)(context)->registers[kProgramCounterRegister] >= 0 ? (context)->registers[place] \
                                                            : SavedUserRegister(place))

#include "copy_stack.bpf.h"
#ifndef PTOP_STACKS_ONLY
#include "copy_lists.bpf.h"
#endif

// Returns 1, so that the sample is always written.
SECTION("perf_event") int copy_frames(struct bpf_perf_event_data* context) {
  CopyStacks(context);
#ifndef PTOP_STACKS_ONLY
  CopyLists(context);
#endif
  return 1;
}

// The kernel keeps the helpers that read memory for programs under a licence that is compatible with its own.
char licence[] SECTION("license") = "Dual MIT/GPL";
