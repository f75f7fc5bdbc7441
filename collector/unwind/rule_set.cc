#include "collector/unwind/rule_set.h"

#include <array>
#include <utility>

#include "base/hash.h"

namespace ptop {
namespace {

template <typename... Numbers>
uint64_t HashRuleFields(uint64_t seed, Numbers... numbers) {
  const std::array<uint64_t, sizeof...(numbers)> fields = {static_cast<uint64_t>(numbers)...};
  return HashBytes(fields.data(), sizeof fields, seed);
}

uint64_t HashOperations(const std::vector<DwarfOperation>& operations, uint64_t hash) {
  for (const DwarfOperation& step : operations)
    hash = HashRuleFields(hash, step.atom, step.number, step.number2);
  return hash;
}

}  // namespace

const FrameRule* RuleSet::Intern(FrameRule rule) {
  uint64_t hash =
      HashRuleFields(0, rule.cfa_register, rule.cfa_offset, rule.return_address, rule.signal_frame);
  hash = HashOperations(rule.cfa_expression, hash);
  for (const RegisterRule& saved : rule.registers) {
    hash = HashOperations(saved.expression, HashRuleFields(hash, saved.number, saved.kind, saved.offset));
  }
  std::unique_ptr<const FrameRule>& kept = by_hash_[hash];
  if (!kept) kept = std::make_unique<const FrameRule>(std::move(rule));
  return kept.get();
}

}  // namespace ptop
