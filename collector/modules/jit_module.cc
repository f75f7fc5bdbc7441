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
// Live: for each process, and for all.
constexpr JitLimits kLiveJitLimits{.functions = 500'000, .bytes_at_once = 40 << 20};
constexpr size_t kMostLiveJitBytes = size_t{26} << 20;
// A process that has spent its allowance can still add a few functions at a time.
constexpr uint64_t kFreeJitBytes = 8 << 10;

// A process that has gone cannot say whose it was, so then only the user's own files and root's are trusted.
std::optional<ProcessIdentity> IdentityFromMapFile(const TargetRoot& root, int pid) {
  const StatusOr<std::shared_ptr<TargetFile>> map =
      TargetFile::Open(&root, fmt::format("/tmp/perf-{}.map", pid));
  return ProcessIdentity{.owner = map.ok() && (*map)->facts().owner == 0 ? 0 : geteuid(), .inner_pid = pid};
}

}  // namespace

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
    : CodeModule(environment,
                 {.name = fmt::format("[JIT] tid {}", process.pid), .kind = Module::Kind::kGenerated}),
      process_(process),
      commons_(commons),
      symbols_(std::move(symbols)) {
  commons_.bytes_by_module[this] = 0;
}

JitModule::~JitModule() { commons_.bytes -= commons_.bytes_by_module.extract(this).mapped(); }

void JitModule::AddDump(const std::string& path) {
  if (symbols_) symbols_->AddDump(path);
  good_until_ = 0;
}

void JitModule::CatchUp(uint64_t time) {
  if (!symbols_ || time < good_until_) return;
  const uint64_t now = SampleClockNanos();
  const WorkBudget::Permit permit = commons_.budget.Ask(process_, Chore::kReadJitFiles);
  if (symbols_->Update(permit ? UINT64_MAX : kFreeJitBytes) || site_bytes() > kMaxJitSiteBytes) ForgetSites();
  if (symbols_->behind()) commons_.budget.CountRefusal(process_);
  good_until_ = symbols_->has_file() ? now : now + kMissingMapPauseNanos;
  if (commons_.budget.live()) ShareMemory();
}

// The largest of the others makes room, and reads its files again when it is next sampled.
void JitModule::ShareMemory() {
  const size_t own = symbols_->memory_bytes() + site_bytes();
  commons_.bytes += own - std::exchange(commons_.bytes_by_module[this], own);
  while (commons_.bytes > std::max(own, kMostLiveJitBytes)) {
    const auto size = [this](const auto& entry) { return entry.first == this ? 0 : entry.second; };
    auto& [largest, bytes] =
        *std::max_element(commons_.bytes_by_module.begin(), commons_.bytes_by_module.end(),
                          [&](const auto& a, const auto& b) { return size(a) < size(b); });
    largest->symbols_->Forget();
    largest->ForgetSites();
    largest->good_until_ = 0;
    commons_.bytes -= std::exchange(bytes, 0);
  }
}

Site JitModule::Describe(uint64_t position) {
  const std::optional<JitSymbols::Symbol> symbol = symbols_ ? symbols_->Find({position}) : std::nullopt;
  const Mapping* const mapping = process_.maps().Find({position});
  // A named function has no start, so that it stays one row when it is compiled again.
  Site site = NamedSite({.symbol = symbol ? symbol->name : "",
                         .start = {symbol || mapping == nullptr ? 0 : mapping->start.value},
                         .address = {environment().needs.addresses ? position : 0}});
  site.keeps_frame_pointer = site.is_generated = true;
  if (symbol && symbol->start.value == position) site.leaf_shape = LeafShape::kFrameless;
  return site;
}

}  // namespace ptop
