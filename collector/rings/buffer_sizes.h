#pragma once

#include <cstddef>
#include <cstdint>

#include "collector/plan/sampling_options.h"

namespace ptop {

inline constexpr uint32_t kLargestStackDump = 60 << 10;  // More could overflow a record's 16-bit size.

// For each CPU. Powers of two, and whole pages.
struct RingSizes {
  size_t samples = 0;
  size_t tasks = 0;
  size_t switches = 0;  // Zero for none.
};

// Shares the memory for buffers out, by what the samples will need.
class BufferSizer {
 public:
  // `samples_per_second` is of one busy CPU.
  BufferSizer(const SamplingOptions& options, uint64_t samples_per_second, size_t cpus, size_t budget);

  RingSizes Preferred() const;
  // For when the kernel will not lock that much. False if they are as small as they may be.
  bool Shrink(RingSizes& sizes) const;
  // A sample takes the whole dump in its ring, however little of it is valid.
  uint32_t StackDump(size_t ring) const;
  // How full a ring of samples gets before the reader is woken.
  size_t Watermark(size_t ring) const;
  size_t QueueCapacity() const;

 private:
  uint64_t RecordBytes(uint32_t dump) const;
  uint32_t WantedDump() const;
  size_t SmallestRing() const;

  const SamplingOptions& options_;
  const uint64_t rate_;
  const size_t cpus_;
  const size_t budget_;
};

}  // namespace ptop
