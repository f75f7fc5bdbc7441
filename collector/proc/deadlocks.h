#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/note.h"
#include "collector/proc/proc_tasks.h"
#include "collector/proc/thread_wait.h"

namespace ptop {

// Threads of which each waits, with no timeout, for a pthread mutex that the next one holds.
struct Deadlock {
  struct Member {
    TaskId task;
    std::string name;  // Untrusted.
  };

  std::vector<Member> cycle;  // From the lowest thread id.
  size_t queued = 0;          // Others whose waits for mutexes lead into the cycle.
};

// Whether the call is one with which a pthread mutex waits for good. Only such threads can be in a Deadlock.
bool MayWaitForMutex(const BlockingCall& call);

// Among these threads, as they are now. A mutex records its holder, except for musl's plain ones. A cycle is
// reported only if none of its threads ran while it was read, so contention is never taken for one.
std::vector<Deadlock> FindDeadlocks(std::span<const TaskId> threads);
// One for each, naming its threads.
std::vector<Note> DeadlockNotes(std::span<const TaskId> threads);

}  // namespace ptop
