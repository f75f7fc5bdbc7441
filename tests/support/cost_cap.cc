#include "tests/support/cost_cap.h"

#include <unistd.h>

#include <cstdlib>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

namespace ptop {
namespace {

#ifdef PTOP_SANITIZED
constexpr uint64_t kCostFactor = 8;
constexpr uint64_t kQuarantineMebibytes = 512;
#else
constexpr uint64_t kCostFactor = 1;
constexpr uint64_t kQuarantineMebibytes = 0;
#endif

uint64_t OwnResidentMebibytes() {
  const std::string figures = ReadFile("/proc/self/statm").value();
  return ParseInteger<uint64_t>(Split(figures, ' ').at(1)).value() * getpagesize() >> 20;
}

uint64_t OwnCpuSeconds() { return NowNanos(CLOCK_PROCESS_CPUTIME_ID) / kNanosPerSecond; }

}  // namespace

CostCap::CostCap(size_t mebibytes) {
  const uint64_t most_memory = OwnResidentMebibytes() + mebibytes * kCostFactor + kQuarantineMebibytes;
  const uint64_t most_seconds = OwnCpuSeconds() + 60 * kCostFactor;
  watcher_ = std::thread([this, most_memory, most_seconds] {
    for (; !stop_; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      const uint64_t memory = OwnResidentMebibytes(), seconds = OwnCpuSeconds();
      if (memory <= most_memory && seconds <= most_seconds) continue;
      fmt::print(stderr, "past the cap: {} of {} MiB, {} of {} s\n", memory, most_memory, seconds,
                 most_seconds);
      std::abort();
    }
  });
}

CostCap::~CostCap() {
  stop_ = true;
  watcher_.join();
}

std::string Repeated(const std::string& text, size_t times) {
  const size_t size = text.size() * times;
  std::string all = text;
  all.reserve(size);
  while (all.size() < size) all.append(all, 0, size - all.size());
  return all;
}

}  // namespace ptop
