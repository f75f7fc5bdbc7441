#pragma once

#include <cstddef>
#include <cstdint>

namespace ptop {

// What a recording may ask of ptop. docs/recordings.md states these.

inline constexpr size_t kMaxRecordedEvents = 4096;
inline constexpr size_t kMaxRecordedIds = size_t{4} << 20;
// Of one header section that ptop reads, and of all that a pipe sends before its first sample.
inline constexpr size_t kMaxHeaderBytes = size_t{64} << 20;
inline constexpr size_t kMaxEventNameBytes = 1024;
inline constexpr size_t kMaxDirectoryFiles = 4096;

// perf's highest compression level needs a window of this size. The second limit is for all files of a
// directory together.
inline constexpr uint64_t kMaxZstdWindowBytes = uint64_t{128} << 20;
inline constexpr uint64_t kMaxZstdWindowsBytes = uint64_t{4} << 30;
// Stack dumps of 64 KiB that are nearly all zeros shrink by some thousands to one.
inline constexpr uint64_t kMaxExpansion = 16384;
inline constexpr uint64_t kMaxRecordsPerCompressedByte = 8;
inline constexpr uint64_t kFreeExpansionBytes = uint64_t{1} << 20;

// Memory for records that wait to be put in time order. Until a file shows that it marks its rounds, the
// limit is the first plus the second for each CPU. After that it is the third.
inline constexpr size_t kUnmarkedQueueBytes = size_t{16} << 20;
inline constexpr size_t kUnmarkedQueueBytesPerCpu = size_t{2} << 20;
inline constexpr size_t kMaxQueueBytes = size_t{512} << 20;

// Of samples that wait for their deferred callchains.
inline constexpr size_t kMaxDeferredBytes = size_t{32} << 20;

}  // namespace ptop
