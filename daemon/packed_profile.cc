#include "daemon/packed_profile.h"

#include <zstd.h>

#include <new>

#include "base/clock.h"
#include "base/time_range.h"
#include "daemon/stalls.h"
#include "formats/pprof.h"

namespace ptop {
namespace {

constexpr uint64_t kMaxUnpackedBytes = uint64_t{64} << 20;
// Pruning counts memory, which is usually more than this many times the size as pprof.
constexpr double kMemoryPerPprofByte = 2.6;

std::string EncodeWithin(const Profile& profile, size_t max_bytes) {
  constexpr PprofStyle kSymbolsOnly{.for_people = false};
  constexpr int kTries = 4;
  std::string plain = EncodePprof(profile, kSymbolsOnly);
  double memory = kMemoryPerPprofByte * max_bytes;
  for (int tries = 0; plain.size() > max_bytes && tries < kTries; ++tries) {
    memory *= tries == 0 ? 0.8 : 0.9 * max_bytes / plain.size();
    plain = EncodePprof(Shrink(profile, static_cast<size_t>(memory)), kSymbolsOnly);
  }
  return plain;
}

uint64_t BusyNanosOf(const Profile& profile) {
  if (profile.events.empty()) return 0;
  const Profile::Event& event = profile.events[0];
  if (IsTime(event.description.unit)) return event.counts.period;
  return event.description.frequency == 0
             ? 0
             : event.counts.samples * kNanosPerSecond / event.description.frequency;
}

}  // namespace

std::string PackProfile(const Profile& profile, size_t max_bytes) {
  const std::string plain = EncodeWithin(profile, max_bytes);
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), packed.data(), packed.size(), plain.data(), plain.size());
  if (ZSTD_isError(size)) throw std::bad_alloc();
  return packed.substr(0, size);
}

uint64_t UnpackedSize(std::string_view packed) {
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  return size <= kMaxUnpackedBytes ? size : 0;
}

StatusOr<Profile> UnpackProfile(std::string_view packed) {
  std::string plain(UnpackedSize(packed), '\0');
  const size_t size = ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size());
  if (ZSTD_isError(size))
    return absl::DataLossError(fmt::format("a profile is damaged: {}", ZSTD_getErrorName(size)));
  StatusOr<Profile> profile = DecodePprof(plain);
  if (!profile.ok()) return absl::DataLossError("a profile is damaged: " + MessageOf(profile.status()));
  return profile;
}

PackedProfile MakePiece(const Profile& profile, TimeRange range, uint64_t boot_nanos) {
  return {range, boot_nanos, BusyNanosOf(profile), std::make_shared<const std::string>(PackProfile(profile)),
          StalledNanosIn(profile) != 0};
}

StatusOr<PackedProfile> JoinPieces(std::span<const PackedProfile> pieces) {
  if (pieces.size() == 1) return pieces[0];
  PackedProfile joined{.boot_nanos = pieces[0].boot_nanos};
  ProfileSum sum;
  for (const PackedProfile& piece : pieces) {
    RETURN_IF_ERROR(sum.Add(*piece.packed));
    joined.range = Hull(joined.range, piece.range);
    joined.busy_nanos += piece.busy_nanos;
    joined.has_stalls |= piece.has_stalls;
  }
  joined.packed = std::make_shared<const std::string>(sum.TakePacked(kIntervalBytes));
  return joined;
}

std::string ProfileSum::TakePacked(size_t max_bytes) {
  merger_.ShrinkTo(static_cast<size_t>(kMemoryPerPprofByte * max_bytes));
  return PackProfile(Take(), max_bytes);
}

Status ProfileSum::Add(std::string_view packed) {
  ASSIGN_OR_RETURN(const Profile profile, UnpackProfile(packed));
  merger_.Add(profile);
  return OkStatus();
}

}  // namespace ptop
