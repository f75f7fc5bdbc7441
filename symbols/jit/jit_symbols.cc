#include "symbols/jit/jit_symbols.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/hash.h"
#include "symbols/jit/jit_files.h"

namespace ptop {

// The part of a function that nothing newer has covered.
struct JitRange {
  uint64_t name_offset : 40;
  uint64_t name_size : 16;
  uint64_t source : 8;
  uint32_t name_hash;  // Shows whether the file still has the name there.
  uint32_t length;
  uint32_t lead;  // From the function's start.
  uint32_t function_size;
};

struct JitSource {
  std::string path;
  std::shared_ptr<TargetFile> file;
  uint64_t consumed = 0;
  uint64_t fingerprint = 0;
};

namespace {

constexpr size_t kMostJitFiles = 8;
constexpr uint64_t kMostJitFileBytes = uint64_t{1} << 40;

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

  void AddSource(const std::string& path) {
    const auto same = [&](const JitSource& source) { return source.path == path; };
    if (sources_.size() < kMostJitFiles && std::none_of(sources_.begin(), sources_.end(), same))
      sources_.push_back({path});
  }

  bool Update(uint64_t affordable_bytes) {
    names_.clear();
    refusal_.clear();
    changed_ = false;
    if (std::exchange(saw_stale_name_, false)) StartOver();
    for (JitSource& source : sources_) Reopen(source);
    const bool was_behind = std::exchange(behind_, UnreadBytes() > affordable_bytes);
    changed_ |= behind_ != was_behind;
    if (behind_) return changed_;
    for (reading_ = 0; reading_ < sources_.size(); ++reading_) {
      JitSource& source = sources_[reading_];
      if (!source.file || source.consumed == source.file->facts().size) continue;
      source.consumed = (reading_ == 0 ? ReadPerfMap : ReadJitDump)(*source.file, source.consumed,
                                                                    limits_.bytes_at_once, *this);
      source.fingerprint = JitFingerprint(*source.file, source.consumed);
    }
    return changed_;
  }

  std::optional<Symbol> Find(RuntimeAddress address) {
    const auto found = by_end_.upper_bound(address);
    if (behind_ || found == by_end_.end() || found->first - address > found->second.length)
      return std::nullopt;
    const JitRange& range = found->second;
    const std::string& name = NameOf(range);
    if (name.empty()) return std::nullopt;
    return Symbol{name, found->first - range.length - range.lead, range.function_size};
  }

  void OnCode(RuntimeAddress start, uint64_t size, std::string_view name, uint64_t name_offset) override {
    if (size > UINT32_MAX || name.empty()) return;
    const auto length = static_cast<uint32_t>(size);
    Place(start,
          {name_offset, name.size(), reading_, static_cast<uint32_t>(HashText(name)), length, 0, length});
  }

  void OnMove(RuntimeAddress from, RuntimeAddress to) override {
    const auto found = by_end_.upper_bound(from);
    if (found == by_end_.end() || found->first - found->second.length != from || found->second.lead != 0)
      return;
    JitRange range = found->second;
    by_end_.erase(found);
    range.length = range.function_size;
    Place(to, range);
  }

  bool has_file() const {
    return std::any_of(sources_.begin(), sources_.end(),
                       [](const JitSource& source) { return source.file != nullptr; });
  }
  const std::string& refusal() const { return refusal_; }
  size_t memory_bytes() const { return by_end_.size() * 40 + names_.size() * 160; }

  bool behind() const { return behind_; }
  void StartOver() {
    changed_ = true;
    by_end_.clear();
    for (JitSource& source : sources_) source.consumed = 0;
  }

 private:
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
  absl::btree_map<RuntimeAddress, JitRange>::iterator Clear(RuntimeAddress start, RuntimeAddress end) {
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
    if (!read.ok() || static_cast<uint32_t>(HashText(name)) != range.name_hash) {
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
  absl::btree_map<RuntimeAddress, JitRange> by_end_;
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

void JitSymbols::AddDump(const std::string& path) { state_->AddSource(path); }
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
