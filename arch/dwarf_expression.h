#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "arch/frame_rule.h"
#include "arch/registers.h"
#include "arch/stack_dump.h"

namespace ptop {

// Runs the operations that unwind rules use, with `cfa`, if given, on the stack to begin with. Gives nothing
// if they are malformed, run too long, or need a register or memory that the sample lacks.
std::optional<uint64_t> EvaluateExpression(std::span<const DwarfOperation> operations,
                                           const Registers& registers, const StackDump& dump,
                                           std::optional<uint64_t> cfa);

// Whether a rule has an operation that EvaluateExpression does not know.
bool UsesOtherOperations(const FrameRule& rule);

}  // namespace ptop
