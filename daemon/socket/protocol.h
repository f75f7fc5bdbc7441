#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "hists/profile_source.h"
#include "net/connection.h"

// What `ptop attach` and the daemon say. A connection carries one Request and then messages up to kSummary,
// kError or kAskAgain. The daemon keeps nothing between connections. Both ends are on one machine, so numbers
// are in its byte order.
namespace ptop::protocol {

inline constexpr uint64_t kGreeting = 0x0001'0000'706f'7470;  // "ptop", and the protocol's version.
inline constexpr uint64_t kMaxSteps = 4096;
inline constexpr uint32_t kMaxMessageBytes = 64 << 20;

enum class Want : uint64_t {
  kStart,   // A place in the live feed, and a profile that has the events.
  kNews,    // The slices since a place.
  kWindow,  // The profiles of a range.
  kLoad,    // The timeline of a range.
};

struct Request {
  uint64_t greeting = kGreeting;
  Want want = Want::kStart;
  uint64_t run = 0;  // With `place`, from the last Summary.
  uint64_t place = 0;
  TimeRange range;
  uint64_t steps = 0;
};

enum class Kind : uint32_t {
  kSummary,
  kError,     // Text.
  kAskAgain,  // History moved on during the answer.
  kProfile,   // Packed.
  kTitle,
  kNote,  // Its text; then perhaps its whole percentage and its topic, each after a NUL.

  kLoad,    // A double for each step, negative for a gap.
  kStalls,  // With kLoad, if there are any: a TimeRange for each stretch that has stalls, oldest first.
};

struct Summary {
  uint64_t run = 0;  // Differs each time that the daemon starts.
  uint64_t place = 0;
  uint64_t missed = 0;  // Not zero if some slices since the place asked for were gone.
  TimeRange extent;     // Of all history.
  TimeRange covered;    // By the profiles sent.
  double idle_percent = -1;
};

struct Header {
  Kind kind{};
  uint32_t size = 0;
};

template <typename Plain>
std::span<char> BytesOf(Plain& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}
template <typename Plain>
std::string_view TextOf(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline bool Send(Connection& connection, Kind kind, std::string_view payload = {}) {
  return connection.Write(TextOf(Header{kind, static_cast<uint32_t>(payload.size())})) &&
         connection.Write(payload);
}

}  // namespace ptop::protocol
