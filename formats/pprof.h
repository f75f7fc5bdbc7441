#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/status.h"
#include "hists/stacks/profile.h"

namespace ptop {

// Larger input is refused: after decompression, and in the frames of all its stacks.
inline constexpr size_t kMaxPprofBytes = size_t{512} << 20;
inline constexpr size_t kMaxPprofFrames = size_t{128} << 20;
inline constexpr size_t kMaxNameBytes = size_t{64} << 10;  // A longer one is cut.

// A difference of profiles has negative values. They become an event of their own, whose name ends in this.
inline constexpr std::string_view kDecreaseSuffix = "_decrease";

// Gzipped.
std::string ToPprof(const Profile& profile);

struct PprofStyle {
  // Demangled names and caveats in words. ptop reads neither, and demangling is most of the cost.
  bool for_people = true;
  std::string_view cgroup_label = "cgroup";
  // A server adds profiles up by name, so there a name must not depend on which overloads were sampled.
  bool for_server = false;
};

// The two halves of ToPprof, for callers that compress in their own way or must know the size.
std::string EncodePprof(const Profile& profile, const PprofStyle& style = {});
std::string Gzip(std::string_view bytes);
// Reads ptop's own, which comes back exactly as it was, or another tool's. It can tell whether that tool gave
// some locations no function.
StatusOr<Profile> DecodePprof(std::string_view plain, bool* has_bare_addresses = nullptr);

}  // namespace ptop
