#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "base/code_details.h"
#include "symbols/elf/symbol_table.h"

namespace ptop {

// Hand-written assembly often has symbols with neither type nor size, both for functions and for places
// inside them. Of such labels in a row, this keeps those that begin a function, as the first always does.
// `unwind_range_at` gives the FDE around an address, or an empty range. `disassemble` gives the code of all
// the labels, and is called only if nothing else can tell.
std::vector<SymbolTable::Label> FunctionsAmongLabels(
    const std::vector<SymbolTable::Label>& labels,
    absl::FunctionRef<AddressRange(ElfAddress)> unwind_range_at,
    absl::FunctionRef<std::vector<Instruction>()> disassemble);

// Where the function that `code` begins with ends: at the first way out that no branch of its own passes.
std::optional<ElfAddress> EndOfFirstFunction(const std::vector<Instruction>& code);

}  // namespace ptop
