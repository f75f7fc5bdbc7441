#include "hists/profile_source.h"

#include <algorithm>

namespace ptop {

Status ProfileSource::Serve(Query& query) {
  const auto register_place = [this](const SortKey& key) -> size_t {
    const std::vector<std::string>& registers = provided().registers;
    return std::find(registers.begin(), registers.end(), key.register_name) - registers.begin();
  };
  for (const SortKey& key : KeysAskedBy(query)) {
    bool Needs::*const need = NeedOf(key.kind);
    const bool lacks_register =
        key.kind == SortKey::Kind::kRegister && register_place(key) == provided().registers.size();
    if (lacks_register || (need != nullptr && !(provided().*need))) RETURN_IF_ERROR(Provide(key));
  }
  for (SortKey& key : query.keys) {
    if (key.kind == SortKey::Kind::kRegister) key.register_index = register_place(key);
  }
  return OkStatus();
}

}  // namespace ptop
