// Runs at each sample, and copies the lists that the thread's plan describes into the sample's ring, just
// before the sample itself. It only copies: user space checks and names all of it.
// It includes no system header, so that one command builds it for any architecture.

#define SECTION(name) __attribute__((section(name), used))
#define KERNEL_TYPE __attribute__((preserve_access_index))
// libbpf reads a map's settings from these types.
#define MAP_NUMBER(name, value) int(*name)[value]

// Helpers, by their numbers in the kernel's ABI.
static void* (*const map_lookup)(void* map, const void* key) = (void*)1;
static long (*const perf_event_output)(void* context, void* map, unsigned long flags, void* data,
                                       unsigned long size) = (void*)25;
static void* (*const current_task)(void) = (void*)35;
static long (*const read_user)(void* to, unsigned size, unsigned long from) = (void*)112;
static long (*const read_kernel)(void* to, unsigned size, const void* from) = (void*)113;
static void* (*const current_task_btf)(void) = (void*)158;
static long (*const task_registers)(void* task) = (void*)175;

#define PTOP_READ_TARGET(reader, to, size, from) read_user(to, size, from)
#include "copy_node.h"

// libbpf finds the running kernel's offsets for these fields.
struct mm_struct {
  unsigned long start_stack, start_code, end_code;
} KERNEL_TYPE;
#ifdef PTOP_FOR_aarch64
struct thread_struct {
  struct {
    unsigned long tp_value;
  } uw;
} KERNEL_TYPE;
#define THREAD_POINTER thread.uw.tp_value
enum { kFramePointerRegister = 29, kProgramCounterRegister = 32 };
#else
struct thread_struct {
  unsigned long fsbase;
} KERNEL_TYPE;
#define THREAD_POINTER thread.fsbase
enum { kFramePointerRegister = 4, kProgramCounterRegister = 16 };
#endif
struct task_struct {
  struct mm_struct* mm;
  struct thread_struct thread;
} KERNEL_TYPE;

struct bpf_perf_event_data {
  unsigned long registers[kProgramCounterRegister + 1];
};

enum { kStepsInOneCall = 8 };

struct Work {
  struct CopyPlan plan;
  struct NodeWorkArea area;
  struct ListWalk walk;
  unsigned long long count;
  struct CopiedHeader header;
  struct CopiedNode nodes[kCopiedNodes];
};

struct {
  MAP_NUMBER(type, 1);  // A hash table.
  MAP_NUMBER(max_entries, 1024);
  MAP_NUMBER(map_flags, 0);  // Allocated in advance, as a perf event's program needs before Linux 6.1.
  struct AddressSpaceKey* key;
  struct CopyPlan* value;
} plans SECTION(".maps");

struct {
  MAP_NUMBER(type, 4);  // A perf event for each CPU.
  MAP_NUMBER(key_size, 4);
  MAP_NUMBER(value_size, 4);
} outputs SECTION(".maps");

struct {
  MAP_NUMBER(type, 6);  // An array for each CPU.
  MAP_NUMBER(max_entries, 1);
  int* key;
  struct Work* value;
} work_areas SECTION(".maps");

// The loader sets it where the kernel has task_registers, from 5.15.
const volatile int has_task_registers = 0;

// Returns whether there may be more. The verifier checks a global function once, however often it is called.
__attribute__((noinline)) int CopySomeNodes(unsigned list) {
  const int zero = 0;
  struct Work* const work = map_lookup(&work_areas, &zero);
  if (!work) return 0;
  for (int turn = 0; turn < kStepsInOneCall; ++turn) {
    unsigned long long count = work->count;
    __asm__ volatile("" : "+r"(count));  // Keeps the compiler from checking a copy of it.
    if (count >= kCopiedNodes || WalkHasEnded(&work->walk)) return 0;
    const enum StepResult result =
        StepWalk(0, &work->plan.lists[list & 1], &work->walk, &work->area, &work->nodes[count]);
    if (result == kStepFailed) return 0;
    work->count += result == kStepCopied;
  }
  return 1;
}

static __attribute__((always_inline)) unsigned long UserFramePointer(struct bpf_perf_event_data* context) {
  unsigned long value = context->registers[kFramePointerRegister];
  if ((long)context->registers[kProgramCounterRegister] >= 0) return value;
  // The sample is in the kernel.
  if (!has_task_registers) return 0;
  read_kernel(&value, sizeof value,
              (unsigned long*)task_registers(current_task_btf()) + kFramePointerRegister);
  return value;
}

// Returns 1, so that the sample is always written.
SECTION("perf_event") int copy_frames(struct bpf_perf_event_data* context) {
  struct task_struct* const task = current_task();
  struct mm_struct* mm;
  struct AddressSpaceKey key;
  read_kernel(&mm, sizeof(void*), &task->mm);
  if (!mm) return 1;
  read_kernel(&key.start_stack, sizeof key.start_stack, &mm->start_stack);
  read_kernel(&key.start_code, sizeof key.start_code, &mm->start_code);
  read_kernel(&key.end_code, sizeof key.end_code, &mm->end_code);
  const struct CopyPlan* const plan = map_lookup(&plans, &key);
  const int zero = 0;
  struct Work* const work = map_lookup(&work_areas, &zero);
  if (!plan || !work) return 1;

  __builtin_memcpy(&work->plan, plan, sizeof *plan);
  read_kernel(&work->header.thread_pointer, sizeof work->header.thread_pointer, &task->THREAD_POINTER);
  const unsigned long frame_pointer = UserFramePointer(context);
  work->count = 0;
#pragma unroll
  for (unsigned index = 0; index < kCopiedLists; ++index) {
    const struct ListPlan* const list = &work->plan.lists[index];
    const unsigned long long before = work->count;
    const unsigned long long base = list->base == kThreadPointer  ? work->header.thread_pointer
                                    : list->base == kFramePointer ? frame_pointer
                                                                  : 0;
    BeginWalk(0, list, base, &work->walk);
    for (int call = 0; call < kListSteps / kStepsInOneCall && CopySomeNodes(index); ++call) {
    }
    work->header.counts[index] = work->count - before;
    work->header.ended[index] = WalkHasEnded(&work->walk);
  }
  unsigned long long size = sizeof work->header + work->count * sizeof(struct CopiedNode);
  __asm__ volatile("" : "+r"(size));
  const unsigned long kThisCpu = 0xffffffff;
  if (size <= sizeof work->header + sizeof work->nodes)
    perf_event_output(context, &outputs, kThisCpu, &work->header, size);
  return 1;
}

// The kernel keeps the helpers that read memory for programs under a licence that is compatible with its own.
char licence[] SECTION("license") = "Dual MIT/GPL";
