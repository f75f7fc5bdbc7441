#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptop {

// What a thread was doing during the time that a sample stands for. Only --wall and --off-cpu say.
enum class ThreadState : uint8_t { kNone, kRunning, kRunnable, kBlocked };

// As the key `state` and the pprof label of that name spell them.
inline constexpr std::array<std::string_view, 4> kThreadStateNames{"", "running", "runnable", "blocked"};

// The events of --wall and --off-cpu.
inline constexpr std::string_view kWallEvent = "wall";
inline constexpr std::string_view kOffCpuEvent = "off-cpu";

// The leaf of a runnable thread's stack is one of these, below the place where it will go on.
inline constexpr std::string_view kWaitingForCpu = "[waiting for a CPU]";
inline constexpr std::string_view kHeldByQuota = "[held back by CPU quota]";

// Wakers that are no function.
inline constexpr std::string_view kWokenByTimer = "[timer]";
inline constexpr std::string_view kWokenByDevice = "[device]";
inline constexpr std::string_view kStillWaiting = "[still waiting]";

}  // namespace ptop
