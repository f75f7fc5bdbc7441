#pragma once

#include <cstdint>

namespace ptop {

// What a cell means. The palette decides how that looks with 256 colours, with 8 and with none.
enum class Ink : uint8_t {
  kPlain,
  kStrong,
  kDim,
  kAccent,
  kHot,
  kWarm,
  kMild,
  kKernel,
  kWarning,
  kBetter,
  kTitleBar,
  kBadge,
  kTitles,
  kSortedTitle,
  kKeyBar,
  kKeyName,
  kSelected,
  kMatch,
  // Frames of a flame graph. Each kind has kFrameShades inks in a row.
  kUserFrame,
  kKernelFrame = kUserFrame + 4,
  kHotterFrame = kKernelFrame + 4,
  kColderFrame = kHotterFrame + 4,
  kNeutralFrame = kColderFrame + 4,
  kCount = kNeutralFrame + 4,
};

inline constexpr int kFrameShades = 4;

constexpr Ink Shade(Ink first, uint64_t shade) {
  return static_cast<Ink>(static_cast<uint64_t>(first) + shade % kFrameShades);
}

constexpr Ink HeatInk(double percent) {
  if (percent >= 20) return Ink::kHot;
  if (percent >= 5) return Ink::kWarm;
  if (percent >= 0.5) return Ink::kMild;
  return percent >= 0.005 ? Ink::kPlain : Ink::kDim;
}

}  // namespace ptop
