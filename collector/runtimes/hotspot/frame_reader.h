#pragma once

#include <cstdint>
#include <optional>

#include "collector/runtimes/hotspot/java_code.h"
#include "collector/runtimes/runtime.h"

namespace ptop::hotspot {

// What a frame of generated code turned out to be, and the way out of it.
struct FrameReading {
  bool is_own = false;  // A stub or the like, and none of the program's methods.
  Scope scope;
  FrameStepper::Outcome outcome = FrameStepper::Outcome::kStuck;
  FrameCursor caller;
};

// Reads frames of generated code from one sample's stack dump.
class FrameReader {
 public:
  FrameReader(JavaCode& code, const StackDump& dump, uint64_t call_stub_return, ProcessRange libjvm)
      : code_(code),
        conventions_(code.conventions()),
        dump_(dump),
        call_stub_return_(call_stub_return),
        libjvm_(libjvm) {}

  // A frame that is in a call, and so is whole.
  FrameReading ReadCaller(const FrameCursor& frame);
  // Reads the innermost frame, which was interrupted at any instruction and may be half built. If several
  // layouts are possible, it takes the first from whose caller the walk can continue.
  FrameReading ReadLeaf(const FrameCursor& frame, const Registers& registers);

 private:
  using Caller = std::optional<FrameCursor>;

  FrameReading ReadCompiledCaller(const FrameCursor& frame, const ReturnSite& site);
  FrameReading ReadInterpreted(const FrameCursor& frame, std::optional<uint64_t> bytecode_register = {});
  FrameReading ReadStubCaller(const FrameCursor& frame, const Blob& stub);
  FrameReading ReadCompiledLeaf(const FrameCursor& frame, const Registers& registers, const Blob& method);
  FrameReading ReadInterpreterLeaf(const FrameCursor& frame, const Registers& registers);
  FrameReading ReadStubLeaf(const FrameCursor& frame, const Registers& registers, const Blob& stub);

  Caller ByShape(const FrameCursor& frame, FrameShape shape, const Registers& registers = {}) const;
  Caller ByRecord(const FrameCursor& frame) const;
  Caller AbovePushedWords(const FrameCursor& frame, FrameShape shape, const Registers& registers,
                          uint64_t argument_bytes = 0);
  Caller BySavedStackPointer(const FrameCursor& frame);
  Caller ByStubRecord(const FrameCursor& frame);
  Caller BetweenFrames(const FrameCursor& frame, const Registers& registers, bool to_interpreter);
  FrameStepper::Outcome WithoutJavaCaller(const FrameCursor& frame);

  bool LeadsOut(const Caller& caller);
  bool IsInterpreter(uint64_t pc);
  bool HasCompiledFrameBetween(uint64_t low, uint64_t high);
  uint64_t Word(uint64_t address) const { return dump_.Word(address).value_or(0); }
  bool IsPastDump(uint64_t address) const;

  JavaCode& code_;
  const FrameConventions& conventions_;
  const StackDump& dump_;
  uint64_t call_stub_return_;
  ProcessRange libjvm_;
  bool is_confirming_ = false;
};

}  // namespace ptop::hotspot
