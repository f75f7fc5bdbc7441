#include "collector/modules/module_catalog.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/text.h"
#include "collector/modules/missing_file.h"
#include "collector/modules/moved_text.h"

namespace ptop {
namespace {

// Each open module holds a descriptor or two, and the usual limit is 1,024.
constexpr size_t kMaxOpenModules = 320;
constexpr size_t kMaxLiveModuleBytes = size_t{24} << 20;
// Reading a binary again costs more than keeping it for this many calls of RetireUnused.
constexpr uint64_t kRecentTicks = 30;
// An open file keeps its mount busy and, if deleted, its disk space. So one that nothing maps is let go.
constexpr uint64_t kAbandonedTicks = 120;
// Past this, a frugal catalog retires even what is in use.
constexpr size_t kMaxFrugalModuleBytes = size_t{40} << 20;
constexpr size_t kMaxJitsWithoutFiles = 512;
constexpr size_t kMaxJits = 2048;
constexpr size_t kMaxCopiedFileBytes = size_t{8} << 20;

// A binary's tables are read later, when a sample needs them. Their cost is charged now, as opening it is the
// last chance to refuse.
uint64_t NanosToReadTables(const FileFacts& facts) { return std::min<uint64_t>(facts.size / 2, 40'000'000); }

uint64_t KeyByBuildId(const MappedFile& file, std::string_view build_id) {
  return HashText(build_id, HashText(file.path));
}

uint64_t KeyByFacts(const MappedFile& file, const FileFacts& facts, std::string_view build_id = "") {
  const std::array<uint64_t, 6> fields = {facts.device,
                                          facts.inode,
                                          file.generation,
                                          facts.size,
                                          static_cast<uint64_t>(facts.modified_nanos),
                                          static_cast<uint64_t>(facts.born_nanos)};
  return HashBytes(fields.data(), sizeof fields, KeyByBuildId(file, build_id));
}

// perf pads short ids with zeros, and both it and the kernel cut long ones to 20 bytes.
bool MatchesBuildId(std::string_view expected, std::string_view actual) {
  actual = actual.substr(0, 40);
  return expected.empty() || (!actual.empty() && expected.starts_with(actual) &&
                              expected.find_first_not_of('0', actual.size()) == std::string_view::npos);
}

bool IsOverwritten(const FileModule& module) {
  return module.binary() != nullptr && module.binary()->changed();
}

}  // namespace

ModuleCatalog::ModuleCatalog(const ModuleEnvironment& environment, const ResolveOptions& options,
                             const RecordOrigin& origin)
    : environment_(environment),
      origin_(origin),
      frugal_(options.frugal),
      budget_(origin.live, options.frugal),
      reads_memory_(origin.live && options.runtimes != RuntimeFrames::kOff),
      finder_(options, origin),
      downloads_(DebugDownloads::FromEnvironment()),
      retire_at_count_(kMaxOpenModules),
      copy_allowance_(origin.live && !frugal_ ? kMaxCopiedFileBytes : 0) {}

std::shared_ptr<FileModule> ModuleCatalog::Known(uint64_t key) const {
  const auto alias = by_alias_.find(key);
  std::shared_ptr<FileModule> module = alias != by_alias_.end() ? alias->second.lock() : nullptr;
  return module && !module->retired() && !IsOverwritten(*module) ? module : nullptr;
}

std::shared_ptr<FileModule> ModuleCatalog::Add(uint64_t key, const MappedFile& file,
                                               std::shared_ptr<Binary> binary, const FileFacts& facts,
                                               std::string why_missing) {
  if (const auto old = by_content_.find(key); old != by_content_.end() && IsOverwritten(*old->second)) {
    // Processes that ran it may still need what it has cached, so it only moves aside.
    std::shared_ptr<FileModule> overwritten = std::exchange(old->second, nullptr);
    const uint64_t spare_key = HashNumber(reinterpret_cast<uintptr_t>(overwritten.get()));
    by_content_[spare_key] = std::move(overwritten);
  }
  std::shared_ptr<FileModule>& module = by_content_[key];
  if (!module) {
    Module description{.name = std::string(BaseName(file.path)),
                       .path = file.path,
                       .build_id = binary ? binary->build_id() : finder_.ExpectedBuildId(file)};
    description.size = facts.size;
    if (binary && binary->has_ada()) description.language = "ada";
    if (binary && description.build_id.empty()) description.content_key = key;
    module = std::make_shared<FileModule>(environment_, std::move(description), std::move(binary),
                                          std::move(why_missing));
    module->set_facts(facts);
    by_alias_[key] = module;
  }
  return module;
}

void ModuleCatalog::LookAhead(Process& process, const Mapping& mapping) {
  MappedFile& file = *mapping.file;
  if (!file.generated && (!file.module || file.module->retired())) Find(process, mapping, Chore::kLookAhead);
  if (file.module) file.module->set_last_used(tick_);
  if (!file.generated || process.jit || jits_.bytes_by_module.size() >= kMaxJitsWithoutFiles) return;
  if (const WorkBudget::Permit permit = budget_.Ask(process, Chore::kLookAhead)) JitOf(process);
}

std::optional<Mapping> ModuleCatalog::MovedText(Process& process, const Mapping& copy, const Mapping& part) {
  if (!part.file->module || part.file->module->retired()) Find(process, part, Chore::kLookAhead);
  Binary* const binary = part.file->module ? part.file->module->binary() : nullptr;
  return binary != nullptr ? AsMovedText(copy, part, *binary, reads_memory_ ? process.proc_tid : 0)
                           : std::nullopt;
}

// A file that has just been written, such as a plug-in that is being reloaded, may soon be written again.
void ModuleCatalog::KeepCopyIfNew(TargetFile& file) {
  const uint64_t age = NowNanos(CLOCK_REALTIME) - file.facts().modified_nanos;
  if (age > 10 * kNanosPerSecond || file.facts().size > copy_allowance_ / 4) return;
  file.KeepCopy();
  copy_allowance_ -= file.memory_bytes();
}

void ModuleCatalog::LimitJit(Process& process) const {
  if (process.jit &&
      jits_.bytes_by_module.size() > (process.jit->has_file() ? kMaxJits : kMaxJitsWithoutFiles))
    process.jit.reset();
}

void ModuleCatalog::Find(Process& process, const Mapping& mapping, Chore chore) {
  MappedFile& file = *mapping.file;
  const std::string build_id = finder_.ExpectedBuildId(file);
  const bool is_vdso = file.path == "[vdso]";
  const uint64_t description_key =
      is_vdso ? HashNumber(mapping.start.value > UINT32_MAX, KeyByBuildId(file, build_id))
              : KeyByFacts(file, {.device = file.device, .inode = file.inode}, build_id);
  if ((file.module = Known(description_key))) return;

  WorkBudget::Permit permit = budget_.Ask(process, chore);
  if (!permit) {
    if (chore == Chore::kLookAhead) return;
    // A key of its own, so that the next tick retires it for another try.
    const uint64_t key = HashNumber(1, KeyByBuildId(file, build_id));
    if (!by_content_.contains(key)) stalled_.push_back(key);
    file.module = Add(key, file, nullptr, {}, "its process opens files faster than ptop may read them");
    return budget_.CountRefusal(process);
  }
  const size_t known_modules = by_content_.size();
  StatusOr<std::shared_ptr<FileModule>> opened = Open(process, mapping);
  if (opened.ok() && by_content_.size() > known_modules)
    permit.AddNanos(NanosToReadTables((*opened)->facts()));
  if (!opened.ok() && file.executable && file.path.starts_with("/memfd:")) {
    file.generated = true;
    return;
  }
  const uint64_t missing_key = ~KeyByBuildId(file, build_id);
  file.module = opened.ok() ? *opened
                            : Add(missing_key, file, nullptr, {},
                                  ExplainMissingFile(file.path, opened.status(), origin_.live));
  if (absl::IsUnavailable(opened.status())) stalled_.push_back(missing_key);
  // In a recording, the same description always means the same file. Live, an inode number can be reused, so
  // it identifies a file only while the module holds that file open.
  const FileFacts& held = file.module->facts();
  const bool pinned = held.inode == file.inode && held.device == file.device;
  if (!origin_.live || (opened.ok() && (is_vdso || pinned))) by_alias_[description_key] = file.module;
}

StatusOr<std::shared_ptr<FileModule>> ModuleCatalog::Open(const Process& process, const Mapping& mapping) {
  const MappedFile& file = *mapping.file;
  const std::string build_id = finder_.ExpectedBuildId(file);
  if (file.path == "[vdso]") {
    StatusOr<std::string> image = finder_.VdsoImage(process, mapping);
    const uint64_t key = HashText(image.value_or(""));
    const StatusOr<std::shared_ptr<Binary>> binary =
        image.ok() ? Binary::FromImage(*std::move(image), finder_.DebugSearchFor(process, file))
                   : image.status();
    if (binary.ok() && MatchesBuildId(build_id, (*binary)->build_id())) return Add(key, file, *binary);
  } else if (!file.path.starts_with('/') || file.path.starts_with("//")) {
    return Failure("it is not a file");
  }

  std::shared_ptr<FileModule> module;
  Status unreadable;
  const Status search = finder_.Search(process, mapping, [&](std::shared_ptr<TargetFile> candidate) {
    const FileFacts facts = candidate->facts();
    const uint64_t facts_key = KeyByFacts(file, facts);
    if ((module = Known(facts_key))) return MatchesBuildId(build_id, module->description().build_id);
    KeepCopyIfNew(*candidate);
    const StatusOr<std::shared_ptr<Binary>> binary =
        Binary::Open(std::move(candidate), finder_.DebugSearchFor(process, file));
    unreadable = binary.status();
    if (!binary.ok() || !MatchesBuildId(build_id, (*binary)->build_id())) return false;
    const std::string& own_id = (*binary)->build_id();
    module = Add(own_id.empty() ? facts_key : KeyByBuildId(file, own_id), file, *binary, facts);
    by_alias_[facts_key] = module;
    return true;
  });
  if (!search.ok()) return unreadable.ok() ? search : unreadable;
  return module;
}

void ModuleCatalog::RetireUnused() {
  ++tick_;
  for (const uint64_t key : std::exchange(stalled_, {})) {
    if (const auto stalled = by_content_.extract(key)) stalled.mapped()->Retire();
  }
  struct Candidate {
    uint64_t key;
    FileModule* module;
    bool mapped;
  };
  std::vector<Candidate> candidates;
  size_t bytes = 0, copied_bytes = 0;
  for (const auto& [key, module] : by_content_) {
    if (module->binary()) copied_bytes += module->binary()->files()->binary()->file().memory_bytes();
    candidates.push_back({key, module.get(), module.use_count() > 1});
    bytes += module->memory_bytes();
  }
  if (origin_.live && !frugal_)
    copy_allowance_ = kMaxCopiedFileBytes - std::min(copied_bytes, kMaxCopiedFileBytes);
  const auto too_large = [&] { return origin_.live && bytes > kMaxLiveModuleBytes; };
  const bool too_many = candidates.size() > kMaxOpenModules;

  std::sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
    return std::pair(a.mapped, a.module->last_used()) < std::pair(b.mapped, b.module->last_used());
  });
  for (const auto& [key, module, mapped] : candidates) {
    const uint64_t age = tick_ - module->last_used();
    const bool over_count = too_many && by_content_.size() > kMaxOpenModules * 3 / 4 && (!mapped || age > 1);

    const bool abandoned = origin_.live && !mapped && age > kAbandonedTicks;
    if (!over_count && !abandoned && !(too_large() && age > kRecentTicks)) continue;
    bytes -= module->memory_bytes();
    const bool has_lines = environment_.needs.call_sites && module->has_sites() && module->binary() &&
                           module->binary()->has_debug_info();
    std::shared_ptr<CodeInspector> inspector = module->Retire();
    if (has_lines) awaiting_look_up_.push_back(std::move(inspector));
    by_content_.erase(key);
  }
  if (frugal_ && bytes > kMaxFrugalModuleBytes) RetireLargest();
  if (awaiting_look_up_.size() > kMaxOpenModules / 4) {
    environment_.store.LookUpDebugInfo();
    awaiting_look_up_.clear();
  }
  absl::erase_if(by_alias_, [](const auto& alias) {
    const std::shared_ptr<FileModule> module = alias.second.lock();
    return !module || module->retired();
  });
  absl::erase_if(relearnt_, [](const auto& entry) { return entry.second.expired(); });
  retire_at_count_ = std::max(kMaxOpenModules, by_content_.size() + kMaxOpenModules / 4);
}

// A retired module is read again if a sample needs it, at its process's cost. The very largest is kept, so
// that one huge program keeps its names.
void ModuleCatalog::RetireLargest() {
  std::vector<std::pair<size_t, uint64_t>> sizes;
  sizes.reserve(by_content_.size());
  for (const auto& [key, module] : by_content_) sizes.emplace_back(module->memory_bytes(), key);
  std::sort(sizes.begin(), sizes.end());
  size_t kept = sizes.back().first;
  sizes.pop_back();
  const size_t room = std::max(kMaxFrugalModuleBytes, kept + kMaxFrugalModuleBytes / 4);
  for (const auto& [bytes, key] : sizes) {
    if ((kept += bytes) > room) by_content_.extract(key).mapped()->Retire();
  }
}

void ModuleCatalog::AskForDebugFiles(bool last_call) {
  constexpr double kVisibleShare = 0.005;
  constexpr uint64_t kTellingSamples = 1000, kTellingNanos = 2 * kNanosPerSecond;
  constexpr uint64_t kShareHalfLifeNanos = 10 * kNanosPerSecond;
  if (!downloads_) return;
  const uint64_t now = NowNanos();
  if (!last_call && shares_.samples() < kTellingSamples && now - started_at_ < kTellingNanos) return;
  for (const auto& [key, module] : by_content_) {
    Binary* const binary = module->binary();
    if (!binary || !module->has_sites() || binary->build_id().empty() || binary->has_debug_info()) continue;
    const double share = shares_.ShareOf(binary->build_id());
    if (share >= kVisibleShare) {
      downloads_->Want(binary->build_id(), module->description().name, share);
    } else {
      downloads_->WantIfCached(binary->build_id());
    }
  }
  if (origin_.live && now - faded_at_ >= kShareHalfLifeNanos) {
    shares_.Fade();
    faded_at_ = now;
  }
}

bool ModuleCatalog::LearnNames() {
  const auto finished = downloads_ ? downloads_->TakeFinished() : std::vector<DebugDownloads::Download>();
  bool any_learnt = false;
  for (const auto& [key, module] : by_content_) {
    Binary* const binary = module->binary();
    if (binary == nullptr) continue;
    bool learnt = binary->TakeRecovery();
    for (const DebugDownloads::Download& download : finished) {
      if (download.build_id != binary->build_id()) continue;
      learnt = binary->AddDebugFile(download.file, download.supplement).ok() || learnt;
    }
    if (learnt) {
      if (!binary->build_id().empty()) relearnt_[binary->build_id()] = module;
      module->advice_counts() = {};
      module->ForgetSites();
      any_learnt = true;
    }
  }
  return any_learnt;
}

std::string ModuleCatalog::NewNameOf(const Module& module, const Function& function) const {
  if (module.kind == Module::Kind::kGenerated) return jits_.LateNameOf(module, function);
  const auto entry = relearnt_.find(module.build_id);
  const std::shared_ptr<FileModule> known = entry != relearnt_.end() ? entry->second.lock() : nullptr;
  if (!known || known->retired()) return "";
  // Nameless code without unwind data was grouped by guess, and may span several functions.
  const FunctionRange found = known->binary()->FunctionAt(function.start);
  return found.start == function.start && found.size >= function.size ? std::string(found.symbol) : "";
}

}  // namespace ptop
