#include "collector/modules/jit_module.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/sample_clock.h"

namespace ptop {
namespace {

// Most JITs never write a map, so a missing one is looked for less often.
constexpr uint64_t kMissingMapPauseNanos = 200 * kNanosPerMilli;
// A JIT reuses and abandons addresses without end.
constexpr size_t kMaxJitSiteBytes = size_t{4} << 20;
// A walk may point to any rule, so they stay. Generated code has few frame layouts.
constexpr size_t kMaxJitRuleBytes = size_t{1} << 20;
// Live: for each process, and for all.
constexpr JitLimits kLiveJitLimits{.functions = 500'000, .bytes_at_once = 40 << 20};
constexpr size_t kMostLiveJitBytes = size_t{26} << 20;
// A process that has spent its allowance can still add a few functions at a time.
constexpr uint64_t kFreeJitBytes = 8 << 10;

// The owner of a process that has exited is unknown, so then only files of ptop's user and of root are
// trusted.
std::optional<ProcessIdentity> IdentityFromMapFile(const TargetRoot& root, int pid) {
  const StatusOr<std::shared_ptr<TargetFile>> map =
      TargetFile::Open(&root, fmt::format("/tmp/perf-{}.map", pid));
  return ProcessIdentity{.owner = map.ok() && (*map)->facts().owner == 0 ? 0 : geteuid(), .inner_pid = pid};
}

}  // namespace

std::string JitCommons::LateNameOf(const Module& module, const Function& function) const {
  const auto found = late_names.find(std::tuple(module.content_key, function.start.value, function.size));
  return found != late_names.end() ? found->second : "";
}

JitModule& JitModule::Of(Process& process, const ModuleEnvironment& environment, const BinaryFinder& finder,
                         const RecordOrigin& origin, JitCommons& commons) {
  if (process.jit) return *process.jit;
  std::optional<JitSymbols> symbols;
  BinaryFinder::Root root = finder.RootOf(process);
  if (root && (origin.live || origin.this_machine || finder.has_symfs())) {
    std::optional<ProcessIdentity> identity;
    if (origin.live || origin.this_machine) identity = ReadProcessIdentity(process.pid);
    if (!identity) identity = IdentityFromMapFile(*root, process.pid);
    symbols.emplace(std::move(root), identity->inner_pid, identity->owner,
                    origin.live ? identity->started_epoch_nanos : 0,
                    origin.live ? kLiveJitLimits : JitLimits());
  }
  process.jit = std::make_shared<JitModule>(environment, process, std::move(symbols), commons);
  return *process.jit;
}

JitModule::JitModule(const ModuleEnvironment& environment, Process& process,
                     std::optional<JitSymbols> symbols, JitCommons& commons)
    : CodeModule(environment, {.name = fmt::format("[JIT] tid {}", process.pid),
                               .content_key = commons.awaits_names ? ++commons.modules_made : 0,
                               .kind = Module::Kind::kGenerated}),
      process_(process),
      commons_(commons),
      symbols_(std::move(symbols)) {
  commons_.bytes_by_module[this] = 0;
  if (symbols_ && commons_.awaits_names)
    symbols_->Observe([this](const JitCode& code) { unnamed_.OnCode(code); });
}

JitModule::~JitModule() { commons_.bytes -= commons_.bytes_by_module.extract(this).mapped(); }

void JitModule::AddDump(const std::string& path, JitClock clock) {
  if (symbols_) symbols_->AddDump(path, clock);
  unnamed_.UseTimes();
  has_dump_ = true;
  good_until_ = 0;
}

void JitModule::CatchUp(uint64_t time) {
  if (!symbols_) return;
  // A recording without times is named as of its end.
  const bool changed = symbols_->AdvanceTo(time != 0 ? time : UINT64_MAX);
  if (unnamed_.AdvanceTo(time) || changed || site_bytes() > kMaxJitSiteBytes) ForgetSites();
  if (symbols_->can_read_on() || (commons_.budget.live() ? time >= good_until_ : good_until_ == 0))
    ReadFiles();
}

void JitModule::ReadFiles() {
  const uint64_t now = SampleClockNanos();
  const WorkBudget::Permit permit = commons_.budget.Ask(process_, Chore::kReadJitFiles);
  const uint64_t affordable = permit ? UINT64_MAX : kFreeJitBytes;
  if (symbols_->Update(affordable)) ForgetSites();
  if (symbols_->behind()) commons_.budget.CountRefusal(process_);
  good_until_ = symbols_->has_file() ? now : now + kMissingMapPauseNanos;
  if (!commons_.budget.live()) return;
  // What has been written cannot be in the future, so the JIT has another clock.
  if (const uint64_t next = symbols_->next_change();
      next != UINT64_MAX && next > SampleClockNanos() + kNanosPerSecond) {
    symbols_->IgnoreTimes();
    symbols_->Update(affordable);
    ForgetSites();
  }
  ShareMemory();
}

void JitModule::CollectLateNames() {
  if (unnamed_.empty()) return;
  ReadFiles();
  unnamed_.TakeNamed([this](UnnamedCode::Place place, std::string name) {
    commons_.late_names[{description().content_key, place.address.value, place.span}] = std::move(name);
    advice_counts().nameless = 0;
  });
}

// The largest of the others makes room, and reads its files again when it is next sampled.
void JitModule::ShareMemory() {
  const size_t own = symbols_->memory_bytes() + site_bytes() + unnamed_.memory_bytes();
  commons_.bytes += own - std::exchange(commons_.bytes_by_module[this], own);
  while (commons_.bytes > std::max(own, kMostLiveJitBytes)) {
    const auto size = [this](const auto& entry) { return entry.first == this ? 0 : entry.second; };
    auto& [largest, bytes] =
        *std::max_element(commons_.bytes_by_module.begin(), commons_.bytes_by_module.end(),
                          [&](const auto& a, const auto& b) { return size(a) < size(b); });
    largest->symbols_->Forget();
    largest->unnamed_.Forget();
    largest->ForgetSites();
    largest->good_until_ = 0;
    commons_.bytes -= std::exchange(bytes, 0);
  }
}

Site JitModule::Describe(uint64_t position) {
  const std::optional<JitSymbols::Symbol> symbol = symbols_ ? symbols_->Find({position}) : std::nullopt;
  // A named function has no start, so that it stays one row when it is compiled again. Nameless code has one
  // only to be found by when its name comes.
  NamedCode code{.symbol = symbol ? symbol->name : "",
                 .address = {environment().needs.addresses ? position : 0}};
  if (!symbol && symbols_ && commons_.awaits_names && !has_runtime_ && unnamed_.Add({position})) {
    code.start = {position};
    code.size = unnamed_.span();
  }
  Site site = NamedSite(code);
  site.keeps_frame_pointer = site.is_generated = true;
  if (symbol && symbol->start.value == position) site.leaf_shape = LeafShape::kFrameless;
  return site;
}

bool JitModule::AddRule(uint64_t position, Site& site) {
  if (!environment().unwinds || !has_dump_ || !symbols_ || rules_.bytes() > kMaxJitRuleBytes) return false;
  std::optional<FrameRule> rule = symbols_->RuleAt({position}, commons_.arch);
  if (!rule) return false;
  site.compact = CompactRule::Of(ArchitectureOf(commons_.arch), *rule);
  site.rule = rules_.Intern(*std::move(rule));
  site.keeps_frame_pointer = false;
  return true;
}

}  // namespace ptop
