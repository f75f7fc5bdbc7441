#include "collector/modules/code_map.h"

#include "collector/unwind/derived_rules.h"

namespace ptop {

bool CodeMap::Enter(uint64_t address, bool code_only) {
  const Mapping* const mapping = process_.maps().Find({address});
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

std::optional<CallShape> CodeMap::CallBefore(uint64_t return_address) {
  FileModule* const file = BinaryAt(return_address - 1);
  return file != nullptr ? file->CallBefore(PositionOf(return_address)) : std::nullopt;
}

std::string CodeMap::CodeAt(uint64_t address, size_t size) {
  FileModule* const file = BinaryAt(address);
  return file != nullptr ? file->binary()->CodeAt(file->InstructionAt(PositionOf(address)), size) : "";
}

uint64_t CodeMap::FunctionStart(uint64_t address) {
  FileModule* const file = BinaryAt(address);
  return address - (file != nullptr ? file->OffsetInFunction(PositionOf(address)) : 0);
}

std::optional<DerivedRule> CodeMap::DerivedRuleAt(uint64_t pc, bool interrupted) {
  FileModule* const file = BinaryAt(pc - (interrupted ? 0 : 1));
  return file != nullptr ? file->derived_rules().At(PositionOf(pc), interrupted) : std::nullopt;
}

bool CodeMap::CouldReach(uint64_t entry, uint64_t address) {
  if (SiteAt(entry) == nullptr) return false;
  FileModule* const file = BinaryAt(entry);
  if (file == nullptr) return true;
  const uint64_t position = PositionOf(entry);
  return file->derived_rules().CouldReach(
      position, BinaryAt(address) == file ? std::optional(PositionOf(address)) : std::nullopt);
}

bool CodeMap::LooksPlanted(uint64_t return_address) {
  FileModule* const file = BinaryAt(return_address);
  return file != nullptr && file->derived_rules().LooksPlanted(PositionOf(return_address));
}

LibunwindOutcome CodeMap::StepByLibunwind(uint64_t address, const StackDump& dump, Registers& registers) {
  FileModule* const file = BinaryAt(address);
  if (file == nullptr || !file->libunwind().usable()) return LibunwindOutcome::kUnusable;
  return file->libunwind().Step(file->InstructionAt(PositionOf(address)), dump, registers)
             ? LibunwindOutcome::kStepped
             : LibunwindOutcome::kFailed;
}

}  // namespace ptop
