// The part of the BPF program that carries out a StackPlan. copy.bpf.c includes it after its own
// declarations.
#pragma once

#include "collector/records/stack_piece.h"
#include "stack_plan.h"

static unsigned long (*const monotonic_nanos)(void) = (void*)5;
static unsigned (*const current_cpu)(void) = (void*)8;
static void* (*const ring_reserve)(void* ring, unsigned long size, unsigned long flags) = (void*)131;
static void (*const ring_submit)(void* record, unsigned long flags) = (void*)132;
static void (*const ring_discard)(void* record, unsigned long flags) = (void*)133;
static unsigned long (*const ring_query)(void* ring, unsigned long what) = (void*)134;

enum {
  kNoWakeUp = 1,
  kWakeUp = 2,
  kUnreadBytes = 0,
  kUnreadBytesThatWake = 1 << 20,
  kPagesInOneCall = 16,
  // The parts overlap by this much, so that no frame's saved registers are split between them.
  kOverlapBytes = 512,
  // What one CPU may look at in 2^27 ns, about an eighth of a second. It bounds the cost at any rate.
  kAllowanceShift = 27,
  kAllowedPages = 24 << 10,
};

struct StackWork {
  unsigned long long serial, pieces, ran_out;
  unsigned long long next, end;
  unsigned long long window, pages_in_window;
};

struct {
  MAP_NUMBER(type, 1);  // A hash table.
  MAP_NUMBER(max_entries, kMostStackRegions);
  unsigned long long* key;
  struct StackPlan* value;
} stack_plans SECTION(".maps");

struct {
  MAP_NUMBER(type, 27);  // One ring for all CPUs.
  MAP_NUMBER(max_entries, 8 << 20);
} stack_ring SECTION(".maps");

struct {
  MAP_NUMBER(type, 6);  // An array for each CPU.
  MAP_NUMBER(max_entries, 1);
  int* key;
  struct StackWork* value;
} stack_work SECTION(".maps");

static __attribute__((always_inline)) unsigned long long PageOf(unsigned long long address) {
  return address & -(unsigned long long)kStackPieceBytes;
}

static __attribute__((always_inline)) int IsInMemory(unsigned long long address) {
  char byte;
  return read_user(&byte, sizeof byte, address) == 0;
}

static __attribute__((always_inline)) struct StackWork* OwnStackWork(void) {
  const int zero = 0;
  return map_lookup(&stack_work, &zero);
}

// Each of these three returns whether there may be more. They are global, so the verifier checks each once.
__attribute__((noinline)) int CopyStackPage(void) {
  struct StackWork* const work = OwnStackWork();
  if (!work || work->ran_out || work->next >= work->end) return 0;
  const unsigned long long address = work->next;
  work->next = PageOf(address) + kStackPieceBytes;
  work->ran_out = ++work->pages_in_window > kAllowedPages;
  if (!IsInMemory(address)) return 1;
  struct StackPiece* const piece = ring_reserve(&stack_ring, sizeof *piece, 0);
  if (!piece) {
    work->ran_out = 1;
    return 0;
  }
  piece->serial = work->serial;
  piece->address = address;
  piece->end = work->end;
  if (read_user(piece->page, sizeof piece->page, PageOf(address)) != 0) {
    ring_discard(piece, kNoWakeUp);
    return 1;
  }
  work->pieces += 1;
  // Once for each sample is enough: the interrupt that wakes comes after the program has ended.
  const int wakes = work->next >= work->end || work->pieces % kPagesInOneCall == 1;
  ring_submit(piece,
              wakes && ring_query(&stack_ring, kUnreadBytes) > kUnreadBytesThatWake ? kWakeUp : kNoWakeUp);
  return 1;
}

__attribute__((noinline)) int CopySomeStackPages(void) {
  for (int turn = 0; turn < kPagesInOneCall; ++turn) {
    if (!CopyStackPage()) return 0;
  }
  return 1;
}

__attribute__((noinline)) int CopyStackRange(unsigned long long start, unsigned long long end) {
  struct StackWork* const work = OwnStackWork();
  if (!work || start >= end) return 0;
  work->next = start;
  work->end = end;
  for (int call = 0;
       call <= kMostCopiedStackBytes / kStackPieceBytes / kPagesInOneCall && CopySomeStackPages(); ++call) {
  }
  return 1;
}

// Where the kernel's dump will fall short of `end`: at its size, or at the first page that is not in memory.
__attribute__((noinline)) long EndOfKernelDump(unsigned long long sp, unsigned long long size,
                                               unsigned long long end) {
  enum { kMostDumpPages = 17 };
  unsigned long long page = PageOf(sp);
  for (int turn = 0; turn < kMostDumpPages && page < end && page < sp + size; ++turn) {
    if (!IsInMemory(page)) return page - sp;
    page += kStackPieceBytes;
  }
  return sp + size >= end ? end - sp : size - kOverlapBytes;
}

static __attribute__((always_inline)) int CopyOtherStack(const struct StackPath* path,
                                                         unsigned long long address,
                                                         unsigned long long bytes) {
  if (path->steps == 0) return 0;
  for (unsigned step = 0; step < kStackPathSteps && step < path->steps; ++step)
    read_user(&address, sizeof address, address + path->offsets[step]);
  return IsInMemory(address) && CopyStackRange(address, address + bytes);
}

// Global, so that what follows the search is not checked again for each way through it.
__attribute__((noinline)) int NearestSwitchAbove(unsigned long long sp) {
  const unsigned long long region = sp >> kStackRegionBits;
  const struct StackPlan* const plan = map_lookup(&stack_plans, &region);
  if (!plan) return -1;
  // ptop keeps them in ascending order, with the unused ones first.
  for (int index = 0; index < kStackSwitches; ++index) {
    if (plan->from_frames[index].start >= sp) return index;
  }
  return -1;
}

static __attribute__((always_inline)) void CopyStacks(struct bpf_perf_event_data* context) {
  const unsigned long long sp = USER_REGISTER(context, kStackPointerRegister);
  const unsigned long long region = sp >> kStackRegionBits;
  const struct StackPlan* const plan = map_lookup(&stack_plans, &region);
  if (!plan) return;
  struct StackWork* const work = OwnStackWork();
  if (!work) return;
  const unsigned long long now = monotonic_nanos();
  if (work->window != now >> kAllowanceShift) work->pages_in_window = 0;
  work->window = now >> kAllowanceShift;
  struct StackReceipt receipt = {.serial = (now >> 8 << 12) + current_cpu()};
  work->serial = receipt.serial;
  work->pieces = work->ran_out = 0;

  int has_tried = 0;
  const unsigned long long end = sp + plan->depth < plan->top ? sp + plan->depth : plan->top;
  if (sp > plan->floor && sp < end)
    has_tried = CopyStackRange(sp + EndOfKernelDump(sp, plan->dump_bytes, end), end);
  unsigned long long nearest = NearestSwitchAbove(sp);
  __asm__ volatile("" : "+r"(nearest));
  if (nearest < kStackSwitches) {
    const struct StackPath* const path = &plan->from_frames[nearest];
    has_tried |= CopyOtherStack(path, path->start, plan->other_bytes);
  }
  has_tried |=
      CopyOtherStack(&plan->from_goroutine, USER_REGISTER(context, kGoroutineRegister), plan->other_bytes);
  if (!has_tried) return;
  receipt.pieces = work->pieces;
  receipt.ran_out = work->ran_out;
  perf_event_output(context, &outputs, kThisCpu, &receipt, sizeof receipt);
}
