#include "collector/modules/code_module.h"

namespace ptop {

void CodeModule::ForgetSites() {
  sites_ = {};
  id_.reset();
  whole_frame_.reset();
}

const Site& CodeModule::AddSite(uint64_t position) { return sites_.Insert(position, Describe(position)); }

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
