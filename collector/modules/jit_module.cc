#include "collector/modules/jit_module.h"

#include <unistd.h>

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

// A process that has gone cannot say whose it was, so then only the user's own files and root's are trusted.
std::optional<ProcessIdentity> IdentityFromMapFile(const TargetRoot& root, int pid) {
  const StatusOr<std::shared_ptr<TargetFile>> map =
      TargetFile::Open(&root, fmt::format("/tmp/perf-{}.map", pid));
  return ProcessIdentity{.owner = map.ok() && (*map)->facts().owner == 0 ? 0 : geteuid(), .inner_pid = pid};
}

}  // namespace

JitModule& JitModule::Of(Process& process, const ModuleEnvironment& environment, const BinaryFinder& finder,
                         const RecordOrigin& origin) {
  if (process.jit) return *process.jit;
  std::optional<JitSymbols> symbols;
  BinaryFinder::Root root = finder.RootOf(process);
  if (root && (origin.live || origin.this_machine || finder.has_symfs())) {
    std::optional<ProcessIdentity> identity;
    if (origin.live || origin.this_machine) identity = ReadProcessIdentity(process.pid);
    if (!identity) identity = IdentityFromMapFile(*root, process.pid);
    symbols.emplace(std::move(root), identity->inner_pid, identity->owner,
                    origin.live ? identity->started_epoch_nanos : 0);
  }
  process.jit = std::make_shared<JitModule>(environment, process, std::move(symbols));
  return *process.jit;
}

JitModule::JitModule(const ModuleEnvironment& environment, const Process& process,
                     std::optional<JitSymbols> symbols)
    : CodeModule(environment,
                 {.name = fmt::format("[JIT] tid {}", process.pid), .kind = Module::Kind::kGenerated}),
      process_(process),
      symbols_(std::move(symbols)) {}

void JitModule::AddDump(const std::string& path) {
  if (symbols_) symbols_->AddDump(path);
  good_until_ = 0;
}

void JitModule::CatchUp(uint64_t time) {
  if (!symbols_ || time < good_until_) return;
  const uint64_t now = SampleClockNanos();
  if (symbols_->Update() || site_bytes() > kMaxJitSiteBytes) ForgetSites();
  good_until_ = symbols_->has_file() ? now : now + kMissingMapPauseNanos;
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
