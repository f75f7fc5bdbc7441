#include "collector/runtimes/hotspot/java_code.h"

#include <algorithm>

namespace ptop::hotspot {
namespace {

// Samples are about this old when they get here, so a look within this time was no earlier than the sample.
constexpr uint64_t kLatelyNanos = 50'000'000;
// For what the stack itself confirms. New code would need a call at the very same address and a frame of the
// same size, and a new method its bytecode in the same place. Looking at every frame in each batch would be
// most of the cost of a sample.
constexpr uint64_t kAWhileNanos = 1'000'000'000;

}  // namespace

void JavaCode::SetTime(uint64_t now) {
  lately_ = now - std::min(now, kLatelyNanos);
  a_while_ago_ = now - std::min(now, kAWhileNanos);
  cache_.SetTime(now);
  methods_.SetTime(now);
}

std::optional<ReturnSite> JavaCode::ReturnSiteAt(uint64_t pc) {
  if (const auto known = return_sites_.find(pc); known != return_sites_.end()) {
    if (cache_.IsLive(*known->second.blob, a_while_ago_)) return known->second;
    return_sites_.erase(known);
  }
  ReturnSite site{pc, cache_.BlobAt(pc, lately_), {}};
  if (site.blob == nullptr) return std::nullopt;
  if (site.blob->kind == Blob::Kind::kMethod && !site.is_deoptimized()) {
    // Calls of the JVM's simplest helpers have no note.
    if (!scopes_.Has(*site.blob, pc) && !FollowsCall(pc)) return std::nullopt;
    site.scope = scopes_.Around(*site.blob, pc - 1);
    if (site.scope.method == nullptr) return site;
  }
  if (return_sites_.size() * sizeof site < kMostCacheBytes) return_sites_.emplace(pc, site);
  return site;
}

StoppedSite JavaCode::StoppedAt(const Blob& method, uint64_t pc) {
  if (const std::optional<FrameShape> partial = PartialFrameAt(method, pc))
    return {scopes_.Entry(method), *partial};
  return {scopes_.Around(method, pc), {method.frame_bytes}};
}

std::optional<FrameShape> JavaCode::PartialFrameAt(const Blob& method, uint64_t pc) {
  // The check of the receiver's class comes first.
  if (pc < method.entry) return conventions_.frameless;
  // A method that takes over a running loop from the interpreter has a second prologue.
  const uint64_t entry = method.osr_entry <= pc ? std::max(method.osr_entry, method.entry) : method.entry;
  if (pc - entry <= FrameConventions::kPrologueBytes) {
    if (const auto shape = conventions_.after_prologue(CodeAt(entry, pc - entry), method.frame_bytes))
      return shape;
  }
  return conventions_.before_epilogue(CodeAt(pc, FrameConventions::kEpilogueBytes));
}

Scope JavaCode::Interpreted(uint64_t method_address, uint64_t bytecode_pointer, uint64_t newer_pointer) {
  for (const uint64_t seen_since : {a_while_ago_, lately_}) {
    const Method* const method = methods_.At(method_address, seen_since);
    if (method == nullptr) break;
    const ProcessRange bytecode = method->bytecode;
    if (bytecode.size == 0 && (bytecode_pointer == 0 || bytecode_pointer == bytecode.start)) return {method};
    if (!bytecode.Contains(bytecode_pointer)) continue;
    return {method, method->LineAt((bytecode.Contains(newer_pointer) ? newer_pointer : bytecode_pointer) -
                                   bytecode.start)};
  }
  return {};
}

size_t JavaCode::bytes() const {
  return cache_.bytes() + methods_.bytes() + scopes_.bytes() +
         return_sites_.capacity() * sizeof(decltype(return_sites_)::value_type);
}

}  // namespace ptop::hotspot
