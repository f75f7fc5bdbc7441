#include "collector/modules/unnamed_code.h"

#include <algorithm>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr size_t kMostUnnamedPlaces = 65'536;
// A file could name all places again with each line.
constexpr uint64_t kMostNamingsAtOnce = 16 * kMostUnnamedPlaces;
// Spans grow with the number of places, so that the room lasts.
constexpr uint64_t kShortestUnnamedSpan = 2 * kNanosPerMilli;
constexpr uint64_t kSpanNanosForEachPlace = 20'000;

}  // namespace

bool UnnamedCode::Add(RuntimeAddress address) {
  if (places_.size() >= kMostUnnamedPlaces) return places_.contains({address, span_});
  if (uses_times_ && !std::exchange(has_places_in_span_, true))
    span_end_ = now_ + std::max(kShortestUnnamedSpan, places_.size() * kSpanNanosForEachPlace);
  places_.try_emplace({address, span_}, Naming{.from = now_, .until = uses_times_ ? span_end_ : now_});
  return true;
}

bool UnnamedCode::AdvanceTo(uint64_t time) {
  now_ = time;
  if (time < span_end()) return false;
  ++span_;
  has_places_in_span_ = false;
  return true;
}

void UnnamedCode::OnCode(const JitCode& code) {
  for (auto place = places_.lower_bound({code.start});
       place != places_.end() && place->first.address - code.start < code.size &&
       ++namings_ < kMostNamingsAtOnce;
       ++place) {
    Naming& naming = place->second;
    if (code.time <= naming.from || naming.name.empty()) {
      naming.name = code.name;
    } else if (code.time < naming.until && naming.name != code.name) {
      naming.ambiguous = true;
    }
  }
}

void UnnamedCode::TakeNamed(absl::FunctionRef<void(Place, std::string)> take) {
  const uint64_t namings = std::exchange(namings_, 0);
  if (namings == 0) return;
  absl::erase_if(places_, [&](const auto& entry) {
    const auto& [place, naming] = entry;
    if (!naming.name.empty() && !naming.ambiguous && namings < kMostNamingsAtOnce) take(place, naming.name);
    return !naming.name.empty();
  });
}

}  // namespace ptop
