#include "symbols/jit/jit_symbols.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash.h"

namespace ptop {

// The part of a function that nothing newer has covered.
struct JitRange {
  uint64_t name_offset : 40;
  uint64_t name_hash : 24;  // Shows whether the file still has the name there.
  uint32_t name_size : 13;
  uint32_t source : 3;
  uint32_t since_unwinding : 16;  // How far before the name its unwinding record is, or zero.
  uint32_t length;
  uint32_t lead;  // From the function's start.
  uint32_t function_size;

  bool operator==(const JitRange&) const = default;
};

// Code that is loaded or moved later than the present sample.
struct JitChange {
  uint64_t time;
  uint64_t number;
  RuntimeAddress start;
  RuntimeAddress moved_to;  // Zero for a load.
  JitRange range;

  bool operator>(const JitChange& other) const {
    return std::tie(time, number) > std::tie(other.time, other.number);
  }
};

struct JitSource {
  std::string path;
  JitClock clock;
  std::shared_ptr<TargetFile> file;
  uint64_t consumed = 0;
  uint64_t fingerprint = 0;
  uint64_t header_time = 0;
  std::optional<bool> header_has_same_clock;  // As the first record.
  uint64_t unwinding_offset = 0;              // Of a record that waits for its code.
};

namespace {

constexpr size_t kMostJitFiles = 8;
constexpr uint64_t kMostJitFileBytes = uint64_t{1} << 40;

uint32_t JitNameHash(std::string_view name) { return HashText(name) & 0xffffff; }

// A record's time by the samples' clock, or zero if there is no telling. A JIT writes its header and maps the
// file in one go, which ties the clocks together. But some write the header by the wall clock.
uint64_t SampleTimeOf(JitSource& source, uint64_t time) {
  constexpr uint64_t kLongestOpening = 10 * kNanosPerSecond;
  const uint64_t mapped = source.clock.dump_mapped_at, header = source.header_time;
  if (time == 0) return 0;
  if (!source.header_has_same_clock)
    source.header_has_same_clock = header != 0 && time - header < 6 * kLongestOpening;
  const bool ties = mapped != 0 && source.header_has_same_clock.value_or(false);
  const bool is_shifted = std::max(mapped, header) - std::min(mapped, header) > kLongestOpening;
  if (ties && (!source.clock.is_monotonic || is_shifted)) return time - header + mapped;
  return source.clock.is_monotonic ? time : 0;
}

// Of the two ends of what has been read.
uint64_t JitFingerprint(const TargetFile& file, uint64_t consumed) {
  std::vector<std::byte> bytes(std::min<uint64_t>(consumed, 1024));
  uint64_t hash = 0;
  for (const uint64_t offset : {uint64_t{0}, consumed - bytes.size()}) {
    if (file.ReadGrowing(offset, bytes).ok()) hash = HashBytes(bytes.data(), bytes.size(), hash);
  }
  return hash;
}

bool WasRewritten(const JitSource& source, const TargetFile& now) {
  if (!source.file) return false;
  const FileFacts& before = source.file->facts();
  return before.inode != now.facts().inode || before.device != now.facts().device ||
         now.facts().size <= before.size || JitFingerprint(now, source.consumed) != source.fingerprint;
}

}  // namespace

class JitSymbols::State : public JitEventSink {
 public:
  State(std::shared_ptr<const TargetRoot> root, uid_t owner, int64_t started, JitLimits limits)
      : root_(std::move(root)), owner_(owner), started_(started), limits_(limits) {}

  void AddSource(const std::string& path, JitClock clock = {}) {
    const auto same = [&](const JitSource& source) { return source.path == path; };
    if (sources_.size() < kMostJitFiles && std::none_of(sources_.begin(), sources_.end(), same))
      sources_.push_back({path, clock});
  }

  bool Update(uint64_t affordable_bytes) {
    names_.clear();
    refusal_.clear();
    changed_ = paused_ = false;
    if (std::exchange(saw_stale_name_, false)) StartOver();
    for (JitSource& source : sources_) Reopen(source);
    const bool was_behind = std::exchange(behind_, UnreadBytes() > affordable_bytes);
    changed_ |= behind_ != was_behind;
    if (behind_) return changed_;
    for (reading_ = 0; reading_ < sources_.size(); ++reading_) {
      JitSource& source = sources_[reading_];
      if (!source.file || source.consumed == source.file->facts().size) continue;
      const uint64_t before = source.consumed;
      source.consumed = (reading_ == 0 ? ReadPerfMap : ReadJitDump)(*source.file, source.consumed,
                                                                    limits_.bytes_at_once, *this);
      source.fingerprint = JitFingerprint(*source.file, source.consumed);
      paused_ |= full() || source.consumed - before >= limits_.bytes_at_once;
    }
    return changed_;
  }

  bool AdvanceTo(uint64_t time) {
    changed_ = false;
    now_ = has_time_ ? std::max(now_, time) : time;
    has_time_ = true;
    for (; !future_.empty() && future_.top().time <= now_; future_.pop()) Apply(future_.top());
    return changed_;
  }

  std::optional<Symbol> Find(RuntimeAddress address) {
    const auto found = Holding(address);
    if (found == by_end_.end()) return std::nullopt;
    const JitRange& range = found->second;
    const std::string& name = NameOf(range);
    if (name.empty()) return std::nullopt;
    return Symbol{name, found->first - range.length - range.lead, range.function_size};
  }

  std::optional<FrameRule> RuleAt(RuntimeAddress address, Arch arch) {
    const auto found = Holding(address);
    if (found == by_end_.end() || found->second.since_unwinding == 0) return std::nullopt;
    const JitRange& range = found->second;
    return ReadJitRule(*sources_[range.source].file, range.name_offset - range.since_unwinding,
                       address - (found->first - range.length - range.lead), arch);
  }

  void OnHeader(uint64_t time) override { sources_[reading_].header_time = time; }
  void OnUnwinding(uint64_t offset) override { sources_[reading_].unwinding_offset = offset; }
  bool full() const override { return future_.size() >= limits_.functions / 4; }

  void OnCode(const JitCode& code) override {
    const uint64_t unwinding = std::exchange(sources_[reading_].unwinding_offset, 0);
    if (code.size > UINT32_MAX || code.name.empty()) return;
    const auto length = static_cast<uint32_t>(code.size);
    const uint64_t distance = unwinding != 0 ? code.name_offset - unwinding : 0;
    const JitRange range{.name_offset = code.name_offset,
                         .name_hash = JitNameHash(code.name),
                         .name_size = static_cast<uint32_t>(code.name.size()),
                         .source = static_cast<uint32_t>(reading_),
                         .since_unwinding = distance <= UINT16_MAX ? static_cast<uint32_t>(distance) : 0,
                         .length = length,
                         .lead = 0,
                         .function_size = length};
    const uint64_t time = TimeOf(code.time);
    if (observer_) observer_({code.start, code.size, code.name, code.name_offset, time});
    // Code may run for a while before its JIT tells of it.
    if (time > now_ && IsVacant(code.start, length)) Place(code.start, range);
    mixes_lifetimes_ |=
        time == 0 && reading_ != 0 && sources_[0].file == nullptr && !IsVacant(code.start, length);
    Schedule({.time = time, .start = code.start, .range = range});
  }

  void OnMove(RuntimeAddress from, RuntimeAddress to, uint64_t time) override {
    if (to.value != 0) Schedule({.time = TimeOf(time), .start = from, .moved_to = to});
  }

  void Observe(std::function<void(const JitCode&)> observer) { observer_ = std::move(observer); }
  uint64_t next_change() const { return future_.empty() ? UINT64_MAX : future_.top().time; }
  void IgnoreTimes() { ignores_times_ = true; }
  bool mixes_lifetimes() const { return mixes_lifetimes_; }
  bool can_read_on() const { return paused_ && future_.size() <= limits_.functions / 8; }

  bool has_file() const {
    return std::any_of(sources_.begin(), sources_.end(),
                       [](const JitSource& source) { return source.file != nullptr; });
  }
  const std::string& refusal() const { return refusal_; }
  size_t memory_bytes() const {
    return by_end_.size() * 40 + names_.size() * 160 + future_.size() * sizeof(JitChange);
  }

  bool behind() const { return behind_; }
  void StartOver() {
    changed_ = true;
    by_end_.clear();
    future_ = {};
    for (JitSource& source : sources_) source.consumed = source.unwinding_offset = 0;
  }

 private:
  using Ranges = absl::btree_map<RuntimeAddress, JitRange>;

  Ranges::iterator Holding(RuntimeAddress address) {
    const auto found = by_end_.upper_bound(address);
    return behind_ || found == by_end_.end() || found->first - address > found->second.length ? by_end_.end()
                                                                                              : found;
  }

  bool IsVacant(RuntimeAddress start, uint32_t length) const {
    const auto next = by_end_.upper_bound(start);
    return next == by_end_.end() || next->first - next->second.length >= start + length;
  }

  uint64_t TimeOf(uint64_t time) { return ignores_times_ ? 0 : SampleTimeOf(sources_[reading_], time); }

  void Schedule(JitChange change) {
    if (change.time <= now_) return Apply(change);
    change.number = ++scheduled_;
    future_.push(change);
  }

  void Apply(const JitChange& change) {
    const auto found =
        change.time != 0 || change.moved_to.value != 0 ? by_end_.upper_bound(change.start) : by_end_.end();
    const bool starts_here = found != by_end_.end() && found->first - found->second.length == change.start &&
                             found->second.lead == 0;
    if (change.moved_to.value == 0) {
      if (!starts_here || found->second != change.range) Place(change.start, change.range);
    } else if (starts_here) {
      JitRange range = found->second;
      by_end_.erase(found);
      range.length = range.function_size;
      Place(change.moved_to, range);
    }
  }

  uint64_t UnreadBytes() const {
    uint64_t bytes = 0;
    for (const JitSource& source : sources_)
      bytes += source.file ? source.file->facts().size - source.consumed : 0;
    return bytes;
  }

  // A file that is gone keeps serving through its descriptor.
  void Reopen(JitSource& source) {
    if (!root_) return;
    if (source.file && source.file->TakeRecovery()) changed_ = true;
    StatusOr<std::shared_ptr<TargetFile>> now = TargetFile::Open(root_.get(), source.path);
    if (!now.ok()) {
      if (!absl::IsNotFound(now.status())) refusal_ = MessageOf(now.status());
    } else if (const FileFacts& facts = (*now)->facts(); facts.owner != owner_) {
      refusal_ = fmt::format("{} belongs to user {}, not to the process's user {}", source.path, facts.owner,
                             owner_);
    } else if (facts.modified_nanos < started_) {
      return;
    } else if (facts.size >= kMostJitFileBytes) {
      refusal_ = fmt::format("{} is larger than the limit of 1 TiB", source.path);
    } else if (!source.file || facts != source.file->facts()) {
      if (WasRewritten(source, **now)) StartOver();
      source.file = *std::move(now);
    }
  }

  void Place(RuntimeAddress start, const JitRange& range) {
    const RuntimeAddress end = start + range.length;
    if (end <= start) return;
    changed_ = true;
    if (by_end_.size() >= limits_.functions) ForgetOldest();
    // Code is mostly written at rising addresses.
    const bool is_last = by_end_.empty() || by_end_.rbegin()->first <= start;
    by_end_.emplace_hint(is_last ? by_end_.end() : Clear(start, end), end, range);
  }

  // Cuts back what overlaps the range. Returns the first entry after it.
  Ranges::iterator Clear(RuntimeAddress start, RuntimeAddress end) {
    auto old = by_end_.upper_bound(start);
    if (old != by_end_.end() && old->first - old->second.length < start) {
      JitRange head = old->second;
      head.length -= old->first - start;
      old = std::next(by_end_.emplace_hint(old, start, head));
    }
    while (old != by_end_.end() && old->first <= end) old = by_end_.erase(old);
    if (old != by_end_.end() && old->first - end < old->second.length) {
      old->second.lead += old->second.length - (old->first - end);
      old->second.length = old->first - end;
    }
    return old;
  }

  // Drops the first quarter of what each file still has here.
  void ForgetOldest() {
    std::vector<std::vector<uint64_t>> offsets(sources_.size());
    for (const auto& [end, range] : by_end_) offsets[range.source].push_back(range.name_offset);
    std::vector<uint64_t> last_dropped(sources_.size());
    for (size_t source = 0; source < sources_.size(); ++source) {
      if (offsets[source].empty()) continue;
      const auto quarter = offsets[source].begin() + offsets[source].size() / 4;
      std::nth_element(offsets[source].begin(), quarter, offsets[source].end());
      last_dropped[source] = *quarter;
    }
    absl::erase_if(by_end_, [&](const auto& entry) {
      return entry.second.name_offset <= last_dropped[entry.second.source];
    });
  }

  const std::string& NameOf(const JitRange& range) {
    const auto [entry, is_new] = names_.try_emplace(uint64_t{range.name_offset} << 8 | range.source);
    std::string& name = entry->second;
    if (!is_new) return name;
    name.resize(range.name_size);
    const Status read =
        sources_[range.source].file->ReadGrowing(range.name_offset, std::as_writable_bytes(std::span(name)));
    if (!read.ok() || JitNameHash(name) != range.name_hash) {
      name.clear();
      saw_stale_name_ = true;
    }
    return name;
  }

  std::shared_ptr<const TargetRoot> root_;
  uid_t owner_;
  int64_t started_;
  JitLimits limits_;
  std::vector<JitSource> sources_;  // The perf map, then the dumps.
  size_t reading_ = 0;
  Ranges by_end_;
  std::priority_queue<JitChange, std::vector<JitChange>, std::greater<>> future_;
  uint64_t scheduled_ = 0;
  uint64_t now_ = UINT64_MAX;
  bool has_time_ = false;
  bool ignores_times_ = false;
  bool mixes_lifetimes_ = false;
  bool paused_ = false;
  std::function<void(const JitCode&)> observer_;
  std::unordered_map<uint64_t, std::string> names_;  // Those given out since the last Update.
  std::string refusal_;
  bool changed_ = false;
  bool behind_ = false;
  bool saw_stale_name_ = false;
};

JitSymbols::JitSymbols(std::shared_ptr<const TargetRoot> root, int inner_pid, uid_t owner,
                       int64_t started_epoch_nanos, JitLimits limits)
    : state_(std::make_unique<State>(std::move(root), owner, started_epoch_nanos, limits)) {
  state_->AddSource(fmt::format("/tmp/perf-{}.map", inner_pid));
}
JitSymbols::JitSymbols(JitSymbols&&) noexcept = default;
JitSymbols& JitSymbols::operator=(JitSymbols&&) noexcept = default;
JitSymbols::~JitSymbols() = default;

void JitSymbols::AddDump(const std::string& path, JitClock clock) { state_->AddSource(path, clock); }
void JitSymbols::Observe(std::function<void(const JitCode&)> observer) {
  state_->Observe(std::move(observer));
}
bool JitSymbols::AdvanceTo(uint64_t time) { return state_->AdvanceTo(time); }
uint64_t JitSymbols::next_change() const { return state_->next_change(); }
void JitSymbols::IgnoreTimes() {
  state_->IgnoreTimes();
  state_->StartOver();
}
bool JitSymbols::mixes_lifetimes() const { return state_->mixes_lifetimes(); }
bool JitSymbols::can_read_on() const { return state_->can_read_on(); }
std::optional<FrameRule> JitSymbols::RuleAt(RuntimeAddress address, Arch arch) const {
  return state_->RuleAt(address, arch);
}
bool JitSymbols::Update(uint64_t affordable_bytes) { return state_->Update(affordable_bytes); }
bool JitSymbols::behind() const { return state_->behind(); }
void JitSymbols::Forget() { state_->StartOver(); }
std::optional<JitSymbols::Symbol> JitSymbols::Find(RuntimeAddress address) const {
  return state_->Find(address);
}
bool JitSymbols::has_file() const { return state_->has_file(); }
const std::string& JitSymbols::refusal() const { return state_->refusal(); }
size_t JitSymbols::memory_bytes() const { return state_->memory_bytes(); }

}  // namespace ptop
