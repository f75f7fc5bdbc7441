#include "daemon/history/policy.h"

#include <algorithm>
#include <queue>
#include <tuple>

#include "base/time_range.h"

namespace ptop {
namespace {

// For the write-ahead log, and for what is added between one expiry and the next.
constexpr int64_t kHistoryHeadroomBytes = int64_t{6} << 20;

StatusOr<bool> MakeRoom(HistoryStore& store, const StoredProfile& oldest_root) {
  ASSIGN_OR_RETURN(int64_t most, store.TierBytes(kTopTier));
  std::optional<StoredProfile> victim;
  for (int64_t tier = kTopTier - 1; tier >= 0; --tier) {
    ASSIGN_OR_RETURN(const int64_t bytes, store.TierBytes(tier));
    if (bytes <= most) continue;
    ASSIGN_OR_RETURN(const std::optional<StoredProfile> oldest, store.OldestRolledUp(tier));
    if (!oldest) continue;
    victim = oldest;
    most = bytes;
  }
  RETURN_IF_ERROR(victim ? store.DropDetail(victim->parent) : store.Dissolve(oldest_root));
  return true;
}

int64_t PlainBytesOf(std::span<const StoredProfile> spans) {
  int64_t bytes = 0;
  for (const StoredProfile& span : spans) bytes += span.plain_bytes;
  return bytes;
}

int64_t PackedBytesOf(std::span<const StoredProfile> spans) {
  int64_t bytes = 0;
  for (const StoredProfile& span : spans) bytes += span.packed_bytes;
  return bytes;
}

int64_t UsableBytes(const Retention& retention) {
  return retention.max_bytes - std::min(kHistoryHeadroomBytes, retention.max_bytes / 2);
}

// The oldest roots of one tier that await the same parent.
struct Siblings {
  Siblings(std::span<const StoredProfile> roots, int64_t tier)
      : parent_nanos(kTierSeconds[tier + 1] * kNanosPerSecond) {
    for (const StoredProfile& root : roots) {
      if (root.tier != tier || root.parent != StoredProfile::kAwaitsParent) continue;
      has_successor = !spans.empty() && !ParentHolds(root.range.begin_epoch_nanos);
      if (has_successor) break;
      spans.push_back(root);
    }
  }
  bool ParentHolds(int64_t time) const {
    return time / parent_nanos == spans[0].range.begin_epoch_nanos / parent_nanos;
  }

  int64_t parent_nanos;
  std::vector<StoredProfile> spans;
  bool has_successor = false;
};

}  // namespace

std::vector<StoredProfile> NextRollUp(std::span<const StoredProfile> roots, int64_t wall_nanos) {
  for (int64_t tier = 0; tier < kTopTier; ++tier) {
    const Siblings group(roots, tier);
    if (!group.spans.empty() && (group.has_successor || !group.ParentHolds(wall_nanos))) return group.spans;
  }
  return {};
}

StatusOr<std::vector<StoredProfile>> EarlyRollUp(HistoryStore& store, const Retention& retention) {
  ASSIGN_OR_RETURN(const int64_t used, store.UsedBytes());
  if (used <= UsableBytes(retention)) return std::vector<StoredProfile>();
  ASSIGN_OR_RETURN(const std::vector<StoredProfile> roots, store.Roots());
  // Less than an even share for each tier, so that the largest tier always has a profile that can be deleted.
  const int64_t share = used / (kTopTier + 3);
  for (int64_t tier = 0; tier < kTopTier; ++tier) {
    std::vector<StoredProfile> spans = Siblings(roots, tier).spans;
    if (spans.size() < 2 || PackedBytesOf(spans) <= share) continue;
    // The newest keep their detail.
    for (int64_t kept = 0; spans.size() > 2 && (kept += spans.back().packed_bytes) <= share / 2;)
      spans.pop_back();
    return spans;
  }
  return std::vector<StoredProfile>();
}

StatusOr<bool> ExpireOne(HistoryStore& store, const Retention& retention, int64_t boot_nanos) {
  ASSIGN_OR_RETURN(const std::vector<StoredProfile> roots, store.Roots());
  if (roots.empty()) return false;
  if (store.AgeClockAt(boot_nanos) - roots[0].age_clock > retention.keep_nanos) {
    RETURN_IF_ERROR(store.Dissolve(roots[0]));
    return true;
  }
  ASSIGN_OR_RETURN(const int64_t used, store.UsedBytes());
  if (used <= UsableBytes(retention)) return false;
  return MakeRoom(store, roots[0]);
}

StatusOr<std::vector<StoredProfile>> CoverWindow(HistoryStore& store, TimeRange window,
                                                 int64_t budget_bytes) {
  const auto outside = [&](const StoredProfile& span) {
    return NanosIn(span.range) - OverlapNanos(span.range, window);
  };
  const auto keep_overlapping = [&](std::vector<StoredProfile>& spans) {
    std::erase_if(spans, [&](const StoredProfile& span) { return OverlapNanos(span.range, window) == 0; });
  };
  // The budget goes first to the edges, then to the coarsest spans.
  const auto less_urgent = [&](const StoredProfile& a, const StoredProfile& b) {
    return std::tuple(outside(a), a.tier, a.id) < std::tuple(outside(b), b.tier, b.id);
  };
  ASSIGN_OR_RETURN(std::vector<StoredProfile> roots, store.Roots());
  keep_overlapping(roots);
  TimeRange stored;
  for (const StoredProfile& root : roots) stored = Hull(stored, root.range);
  const int64_t tolerance = OverlapNanos(stored, window) / 100;
  int64_t bytes = PlainBytesOf(roots);
  std::priority_queue<StoredProfile, std::vector<StoredProfile>, decltype(less_urgent)> open(
      less_urgent, std::move(roots));
  std::vector<StoredProfile> cover;
  while (!open.empty()) {
    const StoredProfile span = open.top();
    open.pop();
    std::vector<StoredProfile> children;
    if (span.tier > 0) {
      ASSIGN_OR_RETURN(children, store.Children(span.id));
    }
    const bool has_detail = !children.empty();
    keep_overlapping(children);
    const int64_t growth = PlainBytesOf(children) - span.plain_bytes;
    if (has_detail && (outside(span) > tolerance || growth <= 0 || bytes + growth <= budget_bytes)) {
      bytes += growth;
      for (const StoredProfile& child : children) open.push(child);
    } else {
      cover.push_back(span);
    }
  }
  std::sort(cover.begin(), cover.end(),
            [](const StoredProfile& a, const StoredProfile& b) { return a.age_clock < b.age_clock; });
  return cover;
}

}  // namespace ptop
