#include "hists/query/memory_access.h"

#include <linux/perf_event.h>

#include <array>
#include <span>
#include <string_view>

namespace ptop {
namespace {

// Newer than some kernel headers.
constexpr int kExtraSnoopShift = 38;
constexpr int kHopsShift = 43;

// Bit 0 of each part is "not available". In levels and TLBs, bits 1 and 2 are hit and miss.
constexpr std::array<std::string_view, 11> kCacheLevels{"L1",
                                                        "LFB/MAB",
                                                        "L2",
                                                        "L3",
                                                        "Local RAM",
                                                        "Remote RAM (1 hop)",
                                                        "Remote RAM (2 hops)",
                                                        "Remote Cache (1 hop)",
                                                        "Remote Cache (2 hops)",
                                                        "I/O",
                                                        "Uncached"};
constexpr std::array<std::string_view, 16> kNumberedLevels{
    "",    "L1",        "L2",      "L3",  "L4",   "L2 MHB", "Memory-side Cache", "L0", "Uncached", "CXL",
    "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", "N/A"};
constexpr std::array<std::string_view, 8> kHopDistances{"", "core, same node ", "node, same socket ",
                                                        "socket, same board ", "board "};
constexpr std::array<std::string_view, 4> kTlbLevels{"L1", "L2", "Walker", "Fault"};
constexpr std::array<std::string_view, 5> kSnoopResults{"N/A", "None", "Hit", "Miss", "HitM"};
constexpr std::array<std::string_view, 2> kExtraSnoopResults{"Fwd", "Peer"};

void AddAlternative(std::string& text, std::string_view word) {
  if (!text.empty() && !word.empty()) text += " or ";
  text += word;
}

void AddAlternatives(std::string& text, uint64_t bits, std::span<const std::string_view> words) {
  for (size_t bit = 0; bit < words.size(); ++bit) {
    if ((bits >> bit & 1) != 0) AddAlternative(text, words[bit]);
  }
}

std::string WithOutcome(std::string text, uint64_t bits) {
  if (text.empty()) text = "N/A";
  if ((bits & PERF_MEM_LVL_HIT) != 0) text += " hit";
  if ((bits & PERF_MEM_LVL_MISS) != 0) text += " miss";
  return text;
}

std::string CacheLevelText(uint64_t source) {
  const uint64_t bits = source >> PERF_MEM_LVL_SHIFT;
  const uint64_t hops = source >> kHopsShift & 7;
  const uint64_t number = source >> PERF_MEM_LVLNUM_SHIFT & 15;
  // Kernels that number the level also set the older bits, which say the same.
  if (number == 0 || number == PERF_MEM_LVLNUM_NA) {
    std::string levels;
    AddAlternatives(levels, bits >> 3, kCacheLevels);
    return WithOutcome(levels, bits);
  }
  std::string text = (source >> PERF_MEM_REMOTE_SHIFT & 1) != 0 ? "Remote " : "";
  text += kHopDistances[hops];
  text += kNumberedLevels[number];
  return WithOutcome(text, bits);
}

}  // namespace

std::string MemoryAccessText(SortKey::Kind kind, uint64_t data_source) {
  std::string text;
  switch (kind) {
    case SortKey::Kind::kMemoryLevel:
      return CacheLevelText(data_source);
    case SortKey::Kind::kTlb:
      AddAlternatives(text, data_source >> (PERF_MEM_TLB_SHIFT + 3), kTlbLevels);
      return WithOutcome(text, data_source >> PERF_MEM_TLB_SHIFT);
    case SortKey::Kind::kSnoop:
      AddAlternatives(text, data_source >> PERF_MEM_SNOOP_SHIFT, kSnoopResults);
      AddAlternatives(text, data_source >> kExtraSnoopShift, kExtraSnoopResults);
      return text.empty() ? "N/A" : text;
    default:
      if ((data_source >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_NA) != 0) return "N/A";
      return (data_source >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED) != 0 ? "Yes" : "No";
  }
}

}  // namespace ptop
