#include "collector/runtimes/stack_planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <span>

#include "base/clock.h"
#include "collector/proc/sample_clock.h"
#include "collector/records/copied_stack.h"
#include "collector/runtimes/runtime_link.h"
#include "hists/stacks/tally.h"

namespace ptop {
namespace {

constexpr uint64_t kMostStackBytes = kMostCopiedStackBytes;
constexpr uint64_t kLeastPlannedBytes = 32 << 10;
constexpr uint64_t kBytesAboveRoot = 256;
constexpr uint64_t kStackPlanLifetime = 60 * kNanosPerSecond;

// These fields of Go's scheduler have had their places since Go 1.5.
constexpr uint16_t kThreadOfGoroutine = 48, kSchedulerOfThread = 0, kSavedSpOfGoroutine = 56;

uint64_t StackRegionOf(uint64_t address) { return address >> kStackRegionBits; }

StackPath PathFromFrame(const StackSwitch& frame) {
  if (frame.kind == StackSwitch::Kind::kSignal) return {.start = frame.address, .steps = 1};
  return {.start = frame.address, .steps = 2, .offsets = {0, kSavedSpOfGoroutine}};
}

void AddPath(StackPlan& plan, const StackPath& path, uint64_t sp) {
  const std::span<StackPath> paths(plan.from_frames);
  // Those between would be followed in its place, and their frames have gone.
  for (StackPath& other : paths) {
    if (other.start >= sp && other.start <= path.start) other = {};
  }
  const auto is_lower = [](const StackPath& a, const StackPath& b) { return a.start < b.start; };
  *std::min_element(paths.begin(), paths.end(), is_lower) = path;
  std::sort(paths.begin(), paths.end(), is_lower);
}

bool EndsAtHole(const SampleRecord& sample) { return sample.user_stack.size() < sample.user_stack_asked; }

}  // namespace

void StackPlanner::Join(const CopiedStack& more, StackDump& dump) {
  dump.parts = &parts_;
  parts_.assign(1, dump);
  for (const CopiedStack::Part& part : more.parts) {
    StackDump& added = parts_.emplace_back(dump);
    added.start = part.start;
    added.bytes = more.BytesOf(part);
  }
}

CutReason StackPlanner::Learn(const SampleRecord& sample, const Walked& walked) {
  if (sample.trimmed) return walked.cut;
  if (walked.cut != CutReason::kDumpEnded && walked.cut != CutReason::kOtherStack) {
    Narrow(sample, walked);
    return walked.cut;
  }
  if (sample.more_stack && sample.more_stack->was_shed) return CutReason::kOverload;
  // A stack that was read from /proc came with no sample, so the program could not have helped.
  if (link_ != nullptr && sample.user_stack_asked != 0) {
    const CutReason cut =
        walked.cut == CutReason::kOtherStack ? AddSwitch(sample, walked) : WidenOwnStack(sample, walked);
    uncopied_ += link_->stack_copy_error() != 0;
    if (cut == CutReason::kTooDeep) return cut;
  }
  return walked.cut == CutReason::kDumpEnded && EndsAtHole(sample) ? CutReason::kStackHole : walked.cut;
}

StackPlanner::Region* StackPlanner::RegionNumbered(uint64_t number, uint64_t time) {
  if (link_->stack_copy_error() != 0 || (regions_.size() >= kMostStackRegions && !regions_.contains(number)))
    return nullptr;
  return &regions_.try_emplace(number, Region{.needed_at = time}).first->second;
}

void StackPlanner::Publish(uint64_t number, Region& region, const StackPlan& plan) {
  if (std::memcmp(&region.plan, &plan, sizeof plan) == 0) return;
  region.plan = plan;
  link_->SetStackPlan(number, plan);
  region.changed_at = SampleClockNanos();
}

CutReason StackPlanner::WidenOwnStack(const SampleRecord& sample, const Walked& walked) {
  const uint64_t own = StackRegionOf(walked.sp);
  // A stack that is copied whole lies within these, however it grows and shrinks.
  for (const uint64_t number : {own, own - 1, own + 1}) {
    Region* const region = RegionNumbered(number, sample.time);
    if (region == nullptr || region->plan.depth != 0) continue;
    StackPlan plan = region->plan;
    plan.top = UINT64_MAX;
    plan.depth = kMostStackBytes;
    plan.dump_bytes = sample.user_stack_asked;
    Publish(number, *region, plan);
  }
  Region* const region = RegionNumbered(own, sample.time);
  if (region == nullptr) return walked.cut;
  StackPlan plan = region->plan;
  if (walked.sp <= plan.floor) return CutReason::kTooDeep;
  region->needed_at = sample.time;
  if (sample.time < region->changed_at) return walked.cut;
  if (plan.depth == kMostStackBytes && walked.sp + plan.depth <= plan.top) {
    if (!sample.more_stack) return walked.cut;
    // A megabyte at each sample is too dear for a stack that stays cut.
    plan.floor = walked.sp;
    Publish(own, *region, plan);
    return CutReason::kTooDeep;
  }
  region->has_many_stacks = true;
  region->deepest = std::clamp(2 * region->deepest, 2 * kLeastPlannedBytes, kMostStackBytes);
  plan.top = UINT64_MAX;
  plan.depth = std::min(std::bit_ceil(2 * region->deepest), kMostStackBytes);
  Publish(own, *region, plan);
  return walked.cut;
}

// Where one stack has the region to itself, the copy ends at its root. Else it is twice as long as any has
// needed.
void StackPlanner::Narrow(const SampleRecord& sample, const Walked& walked) {
  const auto found = regions_.find(StackRegionOf(walked.sp));
  if (found == regions_.end()) return;
  Region& region = found->second;
  const uint64_t root = walked.stack_switch ? walked.stack_switch->address : walked.outermost_sp;
  // The kernel's chain may have taken the walk on from where the copy ended.
  const uint64_t depth = std::min(root - std::min(root, walked.sp), kMostStackBytes);
  if (walked.stack_switch || depth > sample.user_stack.size()) region.needed_at = sample.time;
  if (region.plan.depth == 0) return;
  if (region.root == 0) region.root = root;
  region.has_many_stacks |=
      std::max(root, region.root) - std::min(root, region.root) > kLeastPlannedBytes / 8;
  region.root = std::max(region.root, root);
  region.deepest = std::max({region.deepest, depth, kLeastPlannedBytes / 2});
  StackPlan plan = region.plan;
  plan.top = region.has_many_stacks ? UINT64_MAX : region.root + kBytesAboveRoot;
  plan.depth =
      region.has_many_stacks ? std::min(std::bit_ceil(2 * region.deepest), kMostStackBytes) : kMostStackBytes;
  Publish(found->first, region, plan);
}

CutReason StackPlanner::AddSwitch(const SampleRecord& sample, const Walked& walked) {
  const StackSwitch& frame = *walked.stack_switch;
  const uint64_t own = StackRegionOf(walked.sp);
  CutReason cut = walked.cut;
  // The stack below the switch may reach over a region's edge.
  for (const uint64_t number :
       {own, StackRegionOf(frame.address), StackRegionOf(frame.address - kLeastPlannedBytes)}) {
    Region* const region = RegionNumbered(number, sample.time);
    if (region == nullptr) continue;
    region->needed_at = sample.time;
    StackPlan plan = region->plan;
    plan.other_bytes = std::max<uint64_t>(plan.other_bytes, kLeastPlannedBytes);
    if (frame.kind == StackSwitch::Kind::kCCallsGo) {
      plan.from_goroutine = {.steps = 3,
                             .offsets = {kThreadOfGoroutine, kSchedulerOfThread, kSavedSpOfGoroutine}};
    } else {
      AddPath(plan, PathFromFrame(frame), walked.sp);
    }
    const bool was_followed = number == own && sample.more_stack && sample.time > region->changed_at &&
                              std::memcmp(&plan, &region->plan, sizeof plan) == 0;
    if (was_followed && plan.other_bytes == kMostStackBytes &&
        sample.more_stack->bytes.size() >= kMostStackBytes)
      cut = CutReason::kTooDeep;
    if (was_followed) plan.other_bytes = std::min<uint64_t>(4 * plan.other_bytes, kMostStackBytes);
    Publish(number, *region, plan);
  }
  return cut;
}

std::optional<Note> StackPlanner::KeepHouse(uint64_t now, uint64_t samples) {
  absl::erase_if(regions_, [&](const auto& entry) {
    const bool expired = entry.second.needed_at + kStackPlanLifetime < now;
    if (expired) link_->EraseStackPlan(entry.first);
    return expired;
  });
  const double share = PercentOf(uncopied_, samples);
  if (share < 1) return std::nullopt;
  const int error = link_->stack_copy_error();
  return Note(fmt::format("some stacks are cut where the kernel's copy ends: {}",
                          error == EPERM
                              ? "run ptop with sudo to copy the rest"
                              : "BPF, which would copy the rest, cannot be used here: " + ErrnoText(error)),
              share);
}

}  // namespace ptop
