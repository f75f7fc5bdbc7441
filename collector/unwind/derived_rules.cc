#include "collector/unwind/derived_rules.h"

#include "symbols/code/rule_deriver.h"

namespace ptop {

DerivedRules::DerivedRules(Binary& binary) : binary_(binary), deriver_(RuleDeriver::For(binary)) {}
DerivedRules::~DerivedRules() = default;

// No code is at zero.
ElfAddress DerivedRules::AddressOf(uint64_t position) const {
  return binary_.AddressOf(FileOffset{position}).value_or(ElfAddress());
}

std::optional<DerivedRule> DerivedRules::At(uint64_t pc, bool interrupted) {
  if (!deriver_) return std::nullopt;
  const auto [known, is_new] = derived_.try_emplace({pc, interrupted});
  DerivedRule& derived = known->second;
  if (!is_new) return derived;
  // A return address may be just past its segment.
  const uint64_t back = interrupted ? 0 : 1;
  RuleDeriver::Finding finding = deriver_->Derive(AddressOf(pc - back) + back, interrupted);
  derived = {.is_sure = finding.is_sure,
             .looks_like_root = finding.looks_like_root,
             .never_returns = finding.never_returns};
  if (finding.rule) {
    derived.compact = CompactRule::Of(ArchitectureOf(binary_.arch()), *finding.rule);
    derived.rule = rules_.Intern(*std::move(finding.rule));
  }
  return derived;
}

bool DerivedRules::CouldReach(uint64_t entry, std::optional<uint64_t> position) {
  return !deriver_ || deriver_->CouldReach(AddressOf(entry), position ? AddressOf(*position) : ElfAddress());
}

bool DerivedRules::LooksPlanted(uint64_t return_address) {
  const auto [known, is_new] = planted_.try_emplace(return_address);
  const ElfAddress address = AddressOf(return_address);
  if (is_new)
    known->second = deriver_ ? deriver_->LooksPlanted(address) : binary_.FunctionAt(address).start == address;
  return known->second;
}

size_t DerivedRules::memory_bytes() const {
  return rules_.bytes() + derived_.capacity() * sizeof(*derived_.begin()) +
         planted_.capacity() * sizeof(*planted_.begin()) + (deriver_ ? deriver_->memory_bytes() : 0);
}

}  // namespace ptop
