#include "collector/modules/code_module.h"

namespace ptop {

void CodeModule::ForgetNames() {
  if (!has_rules_) sites_ = {};
  sites_.ForgetNames();
  id_.reset();
  whole_frame_.reset();
}

void CodeModule::ForgetSites() {
  has_rules_ = false;
  ForgetNames();
}

const Site& CodeModule::CompleteSite(uint64_t position, const Site* unnamed) {
  Site site = Describe(position);
  if (unnamed != nullptr) {
    sites_.Name(position, site.frame);
    return *unnamed;
  }
  has_rules_ |= AddRule(position, site);
  return sites_.Insert(position, site);
}

Site CodeModule::NamedSite(const NamedCode& code, const Module* other) {
  Names& names = environment_.store.names();
  if (other == nullptr && !id_) id_ = names.Intern(description_);
  const FunctionId function = names.Intern(Function{.module = other != nullptr ? names.Intern(*other) : *id_,
                                                    .symbol = names.Intern(code.symbol),
                                                    .start = code.start,
                                                    .size = code.size,
                                                    .level = code.level});
  return {.frame = names.Intern(Frame{.function = function, .address = code.address}),
          .nameless = code.symbol.empty()};
}

}  // namespace ptop
