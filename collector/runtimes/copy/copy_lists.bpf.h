// The part of the BPF program that carries out a CopyPlan: it copies the lists into the sample's ring, just
// before the sample itself. copy.bpf.c includes it after its own declarations.
#pragma once

static void* (*const current_task)(void) = (void*)35;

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
#else
struct thread_struct {
  unsigned long fsbase;
} KERNEL_TYPE;
#define THREAD_POINTER thread.fsbase
#endif
struct task_struct {
  struct mm_struct* mm;
  struct thread_struct thread;
} KERNEL_TYPE;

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
  MAP_NUMBER(type, 6);  // An array for each CPU.
  MAP_NUMBER(max_entries, 1);
  int* key;
  struct Work* value;
} work_areas SECTION(".maps");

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

static __attribute__((always_inline)) void CopyLists(struct bpf_perf_event_data* context) {
  struct task_struct* const task = current_task();
  struct mm_struct* mm;
  struct AddressSpaceKey key;
  read_kernel(&mm, sizeof(void*), &task->mm);
  if (!mm) return;
  read_kernel(&key.start_stack, sizeof key.start_stack, &mm->start_stack);
  read_kernel(&key.start_code, sizeof key.start_code, &mm->start_code);
  read_kernel(&key.end_code, sizeof key.end_code, &mm->end_code);
  const struct CopyPlan* const plan = map_lookup(&plans, &key);
  const int zero = 0;
  struct Work* const work = map_lookup(&work_areas, &zero);
  if (!plan || !work) return;

  __builtin_memcpy(&work->plan, plan, sizeof *plan);
  read_kernel(&work->header.thread_pointer, sizeof work->header.thread_pointer, &task->THREAD_POINTER);
  const unsigned long frame_pointer = USER_REGISTER(context, kFramePointerRegister);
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
  if (size <= sizeof work->header + sizeof work->nodes)
    perf_event_output(context, &outputs, kThisCpu, &work->header, size);
}
