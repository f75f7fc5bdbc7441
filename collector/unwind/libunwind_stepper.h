#pragma once

#include "arch/registers.h"
#include "arch/stack_dump.h"
#include "symbols/binary.h"

struct unw_addr_space;

namespace ptop {

// Takes single steps with libunwind's remote interface. It works in one binary's own addresses, so
// libunwind's cache, which is keyed by address alone, holds for every process that maps the binary.
class LibunwindStepper {
 public:
  // `sections` must outlive this.
  LibunwindStepper(Arch arch, const UnwindSections& sections);
  LibunwindStepper(const LibunwindStepper&) = delete;
  ~LibunwindStepper();

  // Whether it can serve: Debian ships libunwind for the native architecture only, and it needs an index.
  bool usable() const { return space_ != nullptr; }
  // Moves to the caller of the frame that is at `address`, or changes nothing and returns false.
  bool Step(ElfAddress address, const StackDump& dump, Registers& registers);

 private:
  const UnwindSections& sections_;
  unw_addr_space* space_ = nullptr;
};

}  // namespace ptop
