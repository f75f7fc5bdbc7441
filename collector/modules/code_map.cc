#include "collector/modules/code_map.h"

namespace ptop {

bool CodeMap::Enter(uint64_t address, bool code_only) {
  const Mapping* const mapping = process_.maps.Find({address});
  if (mapping == nullptr || (code_only && !mapping->file->executable)) return false;
  start_ = mapping->start.value;
  length_ = mapping->file->executable ? mapping->end - mapping->start : 0;
  module_ = file_ = catalog_.ModuleOf(process_, *mapping);
  to_position_ = file_ != nullptr ? mapping->offset.value - start_ : 0;
  if (file_ == nullptr) {
    JitModule& jit = catalog_.JitOf(process_);
    jit.CatchUp(time_);
    module_ = &jit;
  }
  return true;
}

}  // namespace ptop
