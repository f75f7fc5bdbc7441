#include "collector/runtimes/hotspot/java_code.h"

#include <algorithm>

namespace ptop::hotspot {

std::optional<ReturnSite> JavaCode::ReturnSiteAt(uint64_t pc) {
  if (const auto known = return_sites_.find(pc); known != return_sites_.end()) {
    if (cache_.IsLive(*known->second.blob, freshness_.lately())) return known->second;
    return_sites_.erase(known);
  }
  ReturnSite site{pc, cache_.BlobAt(pc), {}};
  if (site.blob == nullptr) return std::nullopt;
  if (site.blob->kind == Blob::Kind::kMethod && !site.is_deoptimized()) {
    // Calls of the JVM's simplest helpers have no note.
    if (!scopes_.Has(*site.blob, pc) && !FollowsCall(pc)) return std::nullopt;
    site.scope = scopes_.AtCall(*site.blob, pc);
    if (site.scope.method == nullptr) return site;
  }
  if (return_sites_.size() * sizeof site < kMostCacheBytes) return_sites_.emplace(pc, site);
  return site;
}

StoppedSite JavaCode::StoppedAt(const Blob& method, uint64_t pc) {
  if (const std::optional<FrameShape> partial = PartialFrameAt(method, pc))
    return {scopes_.Entry(method), *partial};
  return {scopes_.AtInstruction(method, pc), {method.frame_bytes}};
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

Scope JavaCode::Interpreted(uint64_t method_address, uint64_t bytecode_pointer,
                            std::optional<uint64_t> in_register) {
  const uint64_t newer_pointer = in_register.value_or(0);
  for (const uint64_t seen_since :
       {in_register ? freshness_.sample() : freshness_.lately(), freshness_.sample()}) {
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
