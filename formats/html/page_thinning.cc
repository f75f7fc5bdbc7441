#include "formats/html/page_thinning.h"

#include <algorithm>
#include <functional>
#include <map>

#include "hists/stacks/tally.h"

namespace ptop {
namespace {

// Walks the tree that stacks would make, by sorting them one level at a time.
class UnbuiltTree {
 public:
  struct Member {
    uint32_t stack = 0;
    uint32_t next = 0;  // The function at the level that is being sorted.
  };
  // The stacks that pass through some frames in a row, which thus have one share.
  struct Branch {
    std::span<Member> members;
    size_t frames = 0;
    size_t end_depth = 0;
    double share = 0;
  };

  explicit UnbuiltTree(std::span<const PageStack> stacks) : stacks_(stacks), whole_(SumOfAll(stacks)) {
    for (uint32_t stack = 0; stack < stacks.size(); ++stack) members_.push_back({stack});
  }

  // `visit` says whether to go on below a branch.
  void Walk(const std::function<bool(const Branch&)>& visit) {
    for (std::vector<Branch> pending = {{.members = members_}}; !pending.empty();) {
      const Branch above = pending.back();
      pending.pop_back();
      for (std::span<Member> rest = SortedAt(above.members, above.end_depth); !rest.empty();) {
        const auto differs = [&](const Member& member) { return member.next != rest.front().next; };
        const size_t count = std::find_if(rest.begin(), rest.end(), differs) - rest.begin();
        const Branch branch = BranchOf(rest.first(count), above.end_depth);
        if (visit(branch) && count > 1) pending.push_back(branch);
        rest = rest.subspan(count);
      }
    }
  }

 private:
  // Those that go on at this depth, by their function there.
  std::span<Member> SortedAt(std::span<Member> members, size_t depth) const {
    const auto end = std::partition(members.begin(), members.end(), [&](const Member& member) {
      return stacks_[member.stack].path.size() > depth;
    });
    members = members.first(end - members.begin());
    for (Member& member : members) member.next = stacks_[member.stack].path[depth];
    const auto by_next = [](const Member& a, const Member& b) { return a.next < b.next; };
    if (!std::is_sorted(members.begin(), members.end(), by_next))
      std::sort(members.begin(), members.end(), by_next);
    return members;
  }

  Branch BranchOf(std::span<Member> members, size_t depth) const {
    PageFigures sum{};
    for (const Member& member : members) AddPageFigures(stacks_[member.stack].figures, sum);
    const size_t frames = members.size() == 1 ? stacks_[members.front().stack].path.size() - depth : 1;
    return {members, frames, depth + frames, PageShareOf(sum, whole_)};
  }

  std::span<const PageStack> stacks_;
  PageFigures whole_;
  std::vector<Member> members_;
};

}  // namespace

double PageShareOf(const PageFigures& figures, const PageFigures& whole) {
  return PercentOf(figures[kPagePeriod], whole[kPagePeriod]) +
         PercentOf(figures[kPageOldPeriod], whole[kPageOldPeriod]);
}

std::vector<uint32_t> HeavyDepths(std::span<const PageStack> stacks, size_t most_frames,
                                  size_t heavy_frames) {
  size_t unmerged = 1;
  for (const PageStack& stack : stacks) unmerged += stack.path.size();
  if (unmerged <= most_frames) return {};

  UnbuiltTree tree(stacks);
  std::map<double, size_t, std::greater<>> frames_by_share;
  size_t frames = 1;
  tree.Walk([&](const UnbuiltTree::Branch& branch) {
    frames_by_share[branch.share] += branch.frames;
    frames += branch.frames;
    return true;
  });
  if (frames <= most_frames) return {};

  auto light = frames_by_share.begin();
  for (frames = 1; frames + light->second <= heavy_frames; ++light) frames += light->second;
  std::vector<uint32_t> depths(stacks.size());
  tree.Walk([&](const UnbuiltTree::Branch& branch) {
    if (branch.share <= light->first) return false;
    for (const UnbuiltTree::Member& member : branch.members) depths[member.stack] = branch.end_depth;
    return true;
  });
  return depths;
}

}  // namespace ptop
