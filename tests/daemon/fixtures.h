#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "daemon/history/history.h"
#include "daemon/live_feed.h"
#include "tests/support/paths.h"

namespace ptop {

inline constexpr int64_t kSecond = kNanosPerSecond;
inline constexpr int64_t kHour = 3600 * kSecond;
inline constexpr int64_t kDay = 24 * kHour;
inline constexpr int64_t kMidnight = 20'000 * kDay;
inline constexpr uint64_t kSamplePeriod = 10'000'000;
inline constexpr TimeRange kAllTime = {0, INT64_MAX};

struct TestStack {
  std::string path;  // `ROOT;…;LEAF`.
  uint64_t samples = 1;
  std::string cgroup = "/system.slice/web.service";
  int pid = 7;
};

Profile TestProfile(const std::vector<TestStack>& stacks, TimeRange range = {kMidnight, kMidnight + kSecond});
// Its age is zero unless `boot_nanos` is given.
PackedProfile TestPiece(const std::vector<TestStack>& stacks, TimeRange range,
                        std::optional<int64_t> boot_nanos = {});
// Stacks that neither repeat nor compress.
std::vector<TestStack> NoisyStacks(size_t count, unsigned seed);

void AddInterval(History& history, const PackedProfile& piece);
// By the stacks of the first event, which must agree with its count.
uint64_t SamplesIn(const Profile& profile);
uint64_t SamplesIn(History& history, TimeRange range = kAllTime);

// Plays the daemon's main thread: each demand gets a slice of ten samples.
class FedFeed {
 public:
  explicit FedFeed(const std::vector<Note>& notes = {});
  ~FedFeed();

  LiveFeed feed;

 private:
  UniqueFd stop_;
  std::thread thread_;
};

// What is logged while it lives.
class CapturedLog {
 public:
  CapturedLog();
  ~CapturedLog();

  std::string text() const;
  bool Shows(const std::string& part) const;  // Waits for it.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptop
