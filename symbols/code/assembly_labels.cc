#include "symbols/code/assembly_labels.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>

namespace ptop {
namespace {

bool JumpsAlways(const Instruction& jump) {
  const std::string_view mnemonic = jump.mnemonic;
  return !jump.target || mnemonic.find("jmp") != mnemonic.npos || mnemonic == "b" || mnemonic == "b.w";
}

// The places that code goes on to without a call or what may be a tail call, less those that are called.
std::set<ElfAddress> InnerPlacesOf(const std::vector<Instruction>& code) {
  std::set<ElfAddress> places;
  bool runs_on = false;
  for (const Instruction& instruction : code) {
    if (runs_on) places.insert(instruction.address);
    const std::string_view mnemonic = instruction.mnemonic;
    if (instruction.flow == Instruction::Flow::kJump) {
      runs_on = !JumpsAlways(instruction);
      if (runs_on && instruction.target) places.insert(*instruction.target);
    } else if (instruction.flow != Instruction::Flow::kPlain || mnemonic == "int3" || mnemonic == "ud2" ||
               mnemonic == "hlt" || mnemonic == "syscall" || mnemonic == "svc" || mnemonic == "brk" ||
               mnemonic.starts_with('.') || mnemonic.starts_with('(')) {
      runs_on = false;  // A call, too, may never return.
    } else if (mnemonic.find("nop") == mnemonic.npos &&
               instruction.bytes.find_first_not_of('\0') != std::string::npos) {
      runs_on = true;  // Padding changes nothing.
    }
  }
  for (const Instruction& instruction : code) {
    if (instruction.flow == Instruction::Flow::kCall && instruction.target) places.erase(*instruction.target);
  }
  return places;
}

// NASM and YASM write `.loop` inside `f` as `f.loop`, and a macro's labels as `..@7.loop`.
bool IsNamedAsPartOf(std::string_view label, std::string_view owner) {
  return label.starts_with('.') || (label.starts_with(owner) && label.substr(owner.size()).starts_with('.'));
}

}  // namespace

std::vector<SymbolTable::Label> FunctionsAmongLabels(
    const std::vector<SymbolTable::Label>& labels,
    absl::FunctionRef<AddressRange(ElfAddress)> unwind_range_at,
    absl::FunctionRef<std::vector<Instruction>()> disassemble) {
  std::vector<SymbolTable::Label> functions;
  std::optional<std::set<ElfAddress>> inner_places;
  std::string_view scope;  // The latest name that NASM would put in front of a label.
  const auto is_inside = [&](const SymbolTable::Label& label) {
    if (const AddressRange unwound = unwind_range_at(label.start); unwound.size != 0)
      return unwound.Contains(functions.back().start);
    if (IsNamedAsPartOf(label.name, scope)) return true;
    // Start-up code has such names, and must not cost every profile the loading of a disassembler.
    if (label.name.starts_with('_')) return false;
    if (!inner_places) inner_places = InnerPlacesOf(disassemble());
    return inner_places->contains(label.start);
  };
  for (const SymbolTable::Label& label : labels) {
    if (functions.empty() || !is_inside(label)) functions.push_back(label);
    if (!IsNamedAsPartOf(label.name, scope)) scope = label.name;
  }
  return functions;
}

std::optional<ElfAddress> EndOfFirstFunction(const std::vector<Instruction>& code) {
  constexpr uint64_t kLongestInnerJump = 128;  // One that always goes further may be a tail call.
  ElfAddress reach;
  for (const Instruction& instruction : code) {
    const ElfAddress next = instruction.address + instruction.bytes.size();
    const bool jumps = instruction.flow == Instruction::Flow::kJump;
    if (jumps && !instruction.target) return std::nullopt;  // A table may lead anywhere.
    const ElfAddress target = instruction.target.value_or(next);
    if (jumps && target <= code.back().address &&
        (!JumpsAlways(instruction) || target - next < kLongestInnerJump))
      reach = std::max(reach, target);
    if (reach < next &&
        (instruction.flow == Instruction::Flow::kReturn || (jumps && JumpsAlways(instruction))))
      return next;
  }
  return std::nullopt;
}

}  // namespace ptop
