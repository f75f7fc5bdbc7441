#include "hists/trees/tree_builder.h"

#include <algorithm>
#include <utility>

namespace ptop {

std::string CallTree::Label(const Node& node) const {
  const Query query{.name_style = name_style};
  const Subject subject{.frame = node.frame};
  std::string label = KeyText(*names, {.kind = SortKey::Kind::kSymbol}, subject, query);
  const Frame& frame = WithLine(*names, node.frame);
  if (merge == CallGraphStyle::Merge::kFunction) return label;
  if (frame.file != StringId{})
    label += " " + KeyText(*names, {.kind = SortKey::Kind::kSrcline}, subject, query);
  if (frame.address.value != 0 && (merge == CallGraphStyle::Merge::kAddress || frame.file == StringId{}))
    label += " " + KeyText(*names, {.kind = SortKey::Kind::kAddress}, subject, query);
  return label;
}

TreeBuilder::TreeBuilder(std::shared_ptr<Names> names, const Query& query, const CallGraphStyle& style,
                         Matching matching)
    : names_(std::move(names)),
      style_(style),
      likeness_(query, matching),
      keys_{{.kind = SortKey::Kind::kSymbol}} {
  if (HasKey(query.keys, SortKey::Kind::kDso)) keys_.push_back({.kind = SortKey::Kind::kDso});
  if (style.merge == CallGraphStyle::Merge::kAddress) keys_.push_back({.kind = SortKey::Kind::kAddress});
  if (style.merge == CallGraphStyle::Merge::kSrcline) keys_.push_back({.kind = SortKey::Kind::kSrcline});
}

void TreeBuilder::StartBaseline(std::shared_ptr<const Names> names) {
  first_baseline_step_ = kFirstStep + names_->frame_count();
  first_of_baseline_ = weights_.size();
  baseline_names_ = std::move(names);
  from_baseline_ = std::make_unique<NameCopier>(*baseline_names_, *names_);
}

uint32_t TreeBuilder::KindOf(uint32_t step) {
  const bool in_baseline = step >= first_baseline_step_;
  const FrameId frame{step - (in_baseline ? first_baseline_step_ : kFirstStep)};
  const RowId value = RowIdOf(in_baseline ? *baseline_names_ : *names_, keys_, {.frame = frame}, likeness_);
  const auto [place, added] = kind_of_value_.try_emplace(static_cast<uint64_t>(value), kinds_.size());
  if (added) kinds_.push_back({place->first, in_baseline ? from_baseline_->Copy(frame) : frame});
  return place->second;
}

TreeBuilder::Path TreeBuilder::AddStack(std::span<const FrameId> frames, const Weight& weight) {
  const Path path{static_cast<uint32_t>(weights_.size()), static_cast<uint32_t>(steps_.size())};
  weights_.push_back(weight);
  steps_.resize(steps_.size() + frames.size() + 1);
  const auto step = [first = baseline_names_ ? first_baseline_step_ : kFirstStep](FrameId frame) {
    return first + IndexOf(frame);
  };
  if (style_.direction == CallGraphStyle::Direction::kCallerFirst) {
    std::transform(frames.rbegin(), frames.rend(), &steps_[path.first_step], step);
  } else {
    std::transform(frames.begin(), frames.end(), &steps_[path.first_step], step);
  }
  return path;
}

void TreeBuilder::FormGroups(const Task& task) {
  groups_.clear();
  if (group_of_walker_.size() < task.walkers.size()) group_of_walker_.resize(task.walkers.size());
  // On their own, these loads overlap their cache misses.
  for (size_t i = 0; i < task.walkers.size(); ++i)
    group_of_walker_[i] = steps_[task.walkers[i].step + task.depth];
  for (size_t i = 0; i < task.walkers.size(); ++i) {
    uint32_t& kind = kind_of_step_[group_of_walker_[i]];
    if (kind == kKindNotKnown) kind = KindOf(group_of_walker_[i]);
    uint32_t& place = kinds_[kind].group;
    if (place >= groups_.size() || groups_[place].kind != kind) {
      place = groups_.size();
      groups_.push_back({.kind = kind});
    }
    Group& group = groups_[place];
    ++group.walkers;
    (task.walkers[i].in_baseline ? group.baseline : group.present) += task.walkers[i].weight;
    group_of_walker_[i] = place;
  }
}

std::vector<uint32_t> TreeBuilder::HeavyGroups() const {
  double present = present_.period;
  double baseline = baseline_.period;
  if (style_.drawing == CallGraphStyle::Drawing::kFractal) {
    present = baseline = 0;
    for (const Group& group : groups_) {
      if (group.kind == kEndOfStack) continue;
      present += group.present.period;
      baseline += group.baseline.period;
    }
  }
  std::vector<uint32_t> heavy;
  for (uint32_t place = 0; place < groups_.size(); ++place) {
    const Group& group = groups_[place];
    const double share =
        std::max(PercentOf(group.present.period, present), PercentOf(group.baseline.period, baseline));
    if (group.kind != kEndOfStack && share >= min_percent_ - 1e-9) heavy.push_back(place);
  }
  const auto order = [this](uint32_t place) {
    return std::pair(-groups_[place].present.period, kinds_[groups_[place].kind].value);
  };
  std::sort(heavy.begin(), heavy.end(), [&](uint32_t a, uint32_t b) { return order(a) < order(b); });
  return heavy;
}

void TreeBuilder::Branch(Task task, CallTree& tree, std::vector<Task>& tasks) {
  FormGroups(task);
  constexpr size_t kNoTask = SIZE_MAX;
  for (Group& group : groups_) {
    group.task = kNoTask;
    if (group.kind != kEndOfStack) continue;
    tree.nodes[task.node].self_period = group.present.period;
    tree.nodes[task.node].self_samples = group.present.samples;
  }
  const std::vector<uint32_t> heavy = HeavyGroups();
  if (heavy.empty()) return;
  for (const uint32_t place : heavy) {
    Group& group = groups_[place];
    const auto node = static_cast<uint32_t>(tree.nodes.size());
    tree.nodes[task.node].children.push_back(node);
    tree.nodes.push_back({.frame = kinds_[group.kind].frame,
                          .path = Mix(tree.nodes[task.node].path, kinds_[group.kind].value),
                          .period = group.present.period,
                          .samples = group.present.samples,
                          .parent = task.node});
    if (from_baseline_) {
      tree.nodes.back().change =
          comparison_.Of(RowId{kinds_[group.kind].value}, Measure::kChildren, group.baseline, group.present);
    }
    group.task = tasks.size();
    tasks.push_back({node, task.depth + 1, {}});
    if (place != heavy.front()) tasks.back().walkers.reserve(group.walkers);
  }
  // The heaviest child inherits the array.
  if (groups_.size() > 1) {
    size_t kept = 0;
    for (size_t i = 0; i < task.walkers.size(); ++i) {
      const uint32_t place = group_of_walker_[i];
      if (place == heavy.front()) {
        task.walkers[kept++] = task.walkers[i];
      } else if (groups_[place].task != kNoTask) {
        tasks[groups_[place].task].walkers.push_back(task.walkers[i]);
      }
    }
    task.walkers.resize(kept);
  }
  tasks[groups_[heavy.front()].task].walkers = std::move(task.walkers);
}

CallTree TreeBuilder::Build(std::span<const Path> paths, RowId row) {
  kind_of_step_.resize(baseline_names_ ? first_baseline_step_ + baseline_names_->frame_count()
                                       : kFirstStep + names_->frame_count(),
                       kKindNotKnown);
  kind_of_step_[kEndOfStack] = kEndOfStack;
  std::vector<Task> tasks(1);
  Weight present, baseline;
  tasks.front().walkers.reserve(paths.size());
  for (const Path& path : paths) {
    const Walker walker{path.first_step, path.stack >= first_of_baseline_, weights_[path.stack]};
    (walker.in_baseline ? baseline : present) += walker.weight;
    tasks.front().walkers.push_back(walker);
  }
  const double kept = PercentOf(present.period, present_.period) * style_.kept_percent_of_tree / 100;
  const bool fractal = style_.drawing == CallGraphStyle::Drawing::kFractal;
  min_percent_ = kept > 0 && !fractal ? std::min(style_.min_percent, kept) : style_.min_percent;
  CallTree tree{.names = names_,
                .total_period = present_.period,
                .name_style = likeness_.name_style,
                .merge = style_.merge};
  tree.nodes.push_back({.period = present.period, .samples = present.samples});
  if (from_baseline_) {
    const bool is_whole = present.period == present_.period && baseline.period == baseline_.period;
    tree.nodes.front().change =
        is_whole ? comparison_.total() : comparison_.Of(row, Measure::kChildren, baseline, present);
  }
  while (!tasks.empty()) {
    Task task = std::move(tasks.back());
    tasks.pop_back();
    Branch(std::move(task), tree, tasks);
  }
  return tree;
}

}  // namespace ptop
