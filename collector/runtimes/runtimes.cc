#include "collector/runtimes/runtimes.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/safe_text.h"
#include "base/text.h"
#include "collector/proc/sample_clock.h"
#include "hists/stacks/tally.h"

namespace ptop {
namespace {

// Each holds two descriptors.
constexpr size_t kMostRuntimes = 2000;
constexpr size_t kMostCachedBytes = size_t{16} << 20;

using RuntimeState = ProcessRuntime::State;

}  // namespace

bool Runtimes::IsTelltale(std::string_view symbol) {
  const auto kinds = RuntimeKinds();
  return !symbol.empty() && std::any_of(kinds.begin(), kinds.end(), [symbol](const RuntimeKind* kind) {
    return kind->telltale_symbol == symbol;
  });
}

void Runtimes::Consider(Process& process, const Mapping& mapping, std::string_view telltale) {
  if (link_ == nullptr || !mapping.file->executable || mapping.file->generated) return;
  const std::string_view name = BaseName(mapping.file->path);
  for (const RuntimeKind* const kind : RuntimeKinds()) {
    if (telltale.empty() ? !kind->may_be_in(name.substr(0, name.rfind(" (deleted)")))
                         : kind->telltale_symbol != telltale)
      continue;
    // A launcher may have the name of the library that it loads. The first real runtime keeps its place.
    if (process.runtime && process.runtime->pid() == process.pid)
      process.runtime->Advance(process, catalog_, 0);
    if (process.runtime &&
        (process.runtime->state() != RuntimeState::kAbsent || process.runtime->IsOf(mapping)))
      return;
    Adopt(process, std::make_shared<ProcessRuntime>(*kind, mapping, process.pid, *link_));
    starting_.push_back({process.runtime, process.weak_from_this()});
    link_->Hurry();
    return;
  }
}

void Runtimes::Adopt(Process& process, std::shared_ptr<ProcessRuntime> runtime) {
  process.runtime = std::move(runtime);
  if (known_.size() >= kMostRuntimes)
    std::erase_if(known_, [](const auto& known) { return known.expired(); });
  if (known_.size() >= kMostRuntimes)
    return process.runtime->Refuse(process, fmt::format("ptop reads at most {} processes", kMostRuntimes));
  known_.push_back(process.runtime);
  link_->SetHasRuntimes(true);
}

ProcessRuntime* Runtimes::Running(Process& process, uint64_t time) {
  if (process.runtime->pid() != process.pid) {
    // A forked process shares its parent's runtime until its first sample. If it has exited by then, the
    // parent's memory may still hold the code that it ran.
    std::shared_ptr<ProcessRuntime> own = process.runtime->ForFork(process.pid);
    if (!process.runtime_is_inherited) own->Advance(process, catalog_, time);
    process.runtime_is_inherited = process.runtime_is_inherited || own->state() == RuntimeState::kGone;
    if (!process.runtime_is_inherited) Adopt(process, std::move(own));
  } else if (process.runtime->state() != RuntimeState::kRunning) {
    process.runtime->Advance(process, catalog_, time);
  }
  if (process.runtime->state() == RuntimeState::kRefused)
    process.runtime->BeginSample({}, /*is_instant=*/false);
  return process.runtime->state() == RuntimeState::kRunning ? process.runtime.get() : nullptr;
}

void Runtimes::EndBatch() {
  stack_.NextBatch();
  std::erase_if(starting_, [this](const Starting& known) {
    const std::shared_ptr<ProcessRuntime> runtime = known.runtime.lock();
    const std::shared_ptr<Process> process = known.process.lock();
    if (runtime && process) runtime->Advance(*process, catalog_, SampleClockNanos());
    return !runtime || !process || runtime->state() != RuntimeState::kStarting;
  });
}

std::vector<Note> Runtimes::KeepHouse(uint64_t samples) {
  if (link_ == nullptr) return {};
  std::erase_if(known_, [](const auto& known) { return known.expired(); });
  const uint64_t now = SampleClockNanos();
  std::map<std::string, uint64_t> samples_by_note;
  std::vector<std::pair<size_t, Runtime*>> caches;
  size_t cached_bytes = 0;
  bool copies_late = false;
  for (const std::weak_ptr<ProcessRuntime>& known : known_) {
    const std::shared_ptr<ProcessRuntime> each = known.lock();
    if (!each->note().empty() && each->samples() != 0) samples_by_note[each->note()] += each->samples();
    copies_late |= each->copies_late(now);
    if (each->runtime() != nullptr)
      cached_bytes += caches.emplace_back(each->runtime()->cached_bytes(), each->runtime()).first;
  }
  link_->SetHasRuntimes(!caches.empty());
  link_->SetWakeAtEachSample(copies_late);
  for (std::sort(caches.begin(), caches.end()); cached_bytes > kMostCachedBytes; caches.pop_back()) {
    cached_bytes -= caches.back().first;
    caches.back().second->ForgetCaches();
  }
  std::vector<Note> notes;
  for (const auto& [text, concerned] : samples_by_note)
    notes.emplace_back(SafeText(text), PercentOf(concerned, samples));
  if (std::optional<Note> note = stack_planner_.KeepHouse(now, samples)) notes.push_back(*std::move(note));
  return notes;
}

}  // namespace ptop
