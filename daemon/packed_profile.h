#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "hists/profile_source.h"
#include "hists/stacks/profile.h"

namespace ptop {

// What the daemon keeps of a sample.
inline const Needs kStoredNeeds{.stacks = true, .threads = false, .cpus = false, .cgroups = true};

// The sizes, as plain pprof, that profiles are pruned to. They bound the daemon's memory and the time to open
// a window.
inline constexpr size_t kIntervalBytes = size_t{2} << 20;
inline constexpr size_t kRollUpBytes = size_t{512} << 10;

// A profile as history and the socket hold it: pprof in one zstd frame, with a checksum. Past `max_bytes` of
// plain pprof its lightest stacks are pruned, with totals unchanged.
std::string PackProfile(const Profile& profile, size_t max_bytes = kIntervalBytes);
// Damage is a DataLoss error.
StatusOr<Profile> UnpackProfile(std::string_view packed);
// Its size as plain pprof, which is what reading it costs.
uint64_t UnpackedSize(std::string_view packed);

// The samples of a stretch of time. Cheap to copy.
struct PackedProfile {
  TimeRange range;
  uint64_t boot_nanos = 0;  // CLOCK_BOOTTIME at its beginning.
  uint64_t busy_nanos = 0;  // The CPU time that its samples stand for.
  std::shared_ptr<const std::string> packed;
  bool has_stalls = false;
};

PackedProfile MakePiece(const Profile& profile, TimeRange range, uint64_t boot_nanos);
// `pieces` are in order of time, and there is at least one.
StatusOr<PackedProfile> JoinPieces(std::span<const PackedProfile> pieces);

// Adds up any number of profiles in bounded memory, with totals unchanged.
class ProfileSum {
 public:
  Status Add(std::string_view packed);
  Profile Take() { return merger_.Take(); }
  std::string TakePacked(size_t max_bytes);

 private:
  ProfileMerger merger_{size_t{6} << 20};
};

}  // namespace ptop
