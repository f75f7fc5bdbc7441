#include "collector/runtimes/cpython/thread_states.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace ptop::cpython {
namespace {

constexpr size_t kMostThreads = 4096;
constexpr size_t kMostInterpreters = 64;
// The first block of keys is within it, and the thread's id within its first part.
constexpr size_t kPthreadBytes = 1536;
constexpr size_t kPthreadHeadBytes = 768;

// The offset of the first that equals `value`, among those in `kBytes` from `address`.
template <size_t kBytes, typename Value>
std::optional<int64_t> OffsetOf(Value value, ProcessMemory& memory, uint64_t address) {
  const auto values = memory.Get<std::array<Value, kBytes / sizeof(Value)>>(address);
  if (!values) return std::nullopt;
  const auto found = std::find(values->begin(), values->end(), value);
  return found == values->end() ? std::nullopt
                                : std::optional<int64_t>((found - values->begin()) * sizeof(Value));
}

}  // namespace

std::vector<ThreadStates::Thread> ThreadStates::List() {
  const auto word = [this](uint64_t address) { return memory_.Get(address).value_or(0); };
  std::vector<Thread> threads;
  uint64_t interpreter = word(runtime_state_ + layout_.first_interpreter);
  for (size_t count = 0; interpreter != 0 && count < kMostInterpreters; ++count) {
    for (uint64_t state = word(interpreter + layout_.first_thread);
         state != 0 && threads.size() < kMostThreads; state = word(state + layout_.next_thread))
      threads.push_back({state, word(state + layout_.thread_id)});
    interpreter = word(interpreter + layout_.next_interpreter);
  }
  return threads;
}

std::optional<int64_t> ThreadStates::FindSlot() {
  const std::vector<Thread> threads = List();
  // The oldest are last, and least likely to be just starting.
  const std::span oldest = std::span(threads).last(std::min<size_t>(threads.size(), 4));
  for (auto thread = oldest.rbegin(); thread != oldest.rend(); ++thread) {
    if (const std::optional<int64_t> slot = OffsetOf<kPthreadBytes>(thread->state, memory_, thread->pthread))
      return slot;
  }
  return std::nullopt;
}

std::optional<int64_t> ThreadStates::DistanceToPthread(uint64_t thread_pointer) {
  constexpr uint64_t kLargestPthread = 4096;
  for (const Thread& thread : List()) {
    if (thread_pointer - thread.pthread < kLargestPthread) return thread_pointer - thread.pthread;
  }
  return std::nullopt;
}

uint64_t ThreadStates::PthreadOf(int tid) {
  if (by_tid_.size() > kMostThreads) by_tid_.clear();
  Known& known = by_tid_[tid];
  // A native thread may get a state later, so it is looked for again, less and less often.
  if (known.pthread != 0 || !std::has_single_bit(++known.asked)) return known.pthread;
  const std::vector<Thread> threads = List();
  for (const Thread& thread : threads) {
    const std::optional<int64_t> offset = OffsetOf<kPthreadHeadBytes>(tid, memory_, thread.pthread);
    if (!offset) continue;
    // The others have their ids at the same place. A search for each would take their number squared.
    for (const Thread& other : threads) {
      if (const std::optional<int> id = memory_.Get<int>(other.pthread + *offset))
        by_tid_[*id] = {other.pthread};
    }
    return thread.pthread;
  }
  return 0;
}

}  // namespace ptop::cpython
