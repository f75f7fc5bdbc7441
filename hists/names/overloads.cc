#include "hists/names/overloads.h"

#include "hists/names/identity.h"

namespace ptop {

uint64_t Overloads::KeyOf(const Names& names, FunctionId id) {
  return MayBeOverloaded(names[names[id].symbol]) ? names.HashOfName(id, NameStyle::kPlain) : 0;
}

void Overloads::CatchUp() {
  for (; indexed_ < names_.function_count(); ++indexed_) {
    const FunctionId id{indexed_};
    const uint64_t name = KeyOf(names_, id);
    if (name == 0) continue;
    const auto [entry, is_new] = by_name_.try_emplace(name, Seen{id});
    if (is_new) continue;
    const auto differs = [&](FunctionId other) {
      return names_.HashOfName(id, NameStyle::kSignature) != names_.HashOfName(other, NameStyle::kSignature);
    };
    const auto first_beside = [&](FunctionId function) {
      return first_in_module_.try_emplace(Mix(name, names_[function].module), function).first->second;
    };
    Seen& seen = entry->second;
    first_beside(seen.first);
    seen.anywhere |= differs(seen.first);
    seen.in_one_module |= differs(first_beside(id));
  }
}

bool Overloads::Include(uint64_t name, Among among) {
  if (name == 0) return false;
  const std::lock_guard lock(mutex_);
  CatchUp();
  const auto seen = by_name_.find(name);
  return seen != by_name_.end() &&
         (among == Among::kAllModules ? seen->second.anywhere : seen->second.in_one_module);
}

}  // namespace ptop
