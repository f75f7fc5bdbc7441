#include "collector/runtimes/hotspot/frame_reader.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace ptop::hotspot {
namespace {

using Outcome = FrameStepper::Outcome;

constexpr uint64_t kWord = sizeof(uint64_t);
// The saved frame pointer and the return address.
constexpr uint64_t kRecordBytes = 2 * kWord;
// Below an interpreted frame's frame pointer. The second is zero unless the frame is calling a method.
constexpr uint64_t kCallerSpOffset = 8, kLastSpOffset = 16, kMethodOffset = 24;

// On x86 the stub that a method calls on its first entry after a collection pushes this inside its record.
constexpr uint64_t kEntryBarrierMark = UINT64_MAX;

constexpr int kFramesToConfirm = 4;
constexpr uint64_t kLargestStubFrame = 4096;
constexpr uint64_t kMostPushedBytes = 8 * kWord;
// A frame that ends further than this past the dump is more likely a wrong guess than a deep stack.
constexpr uint64_t kLargestLikelyFrame = 64 << 10;

FrameReading OwnFrame(Outcome outcome, const FrameCursor& caller = {}) { return {true, {}, outcome, caller}; }

// A virtual thread's outer frames may be on the heap. The last on the stack then returns to this stub.
bool IsContinuationStub(const Blob& blob) { return blob.name.find("continuation") != std::string::npos; }

}  // namespace

FrameReading FrameReader::ReadCaller(const FrameCursor& frame) {
  if (frame.pc == call_stub_return_) {
    const Caller caller = ByRecord(frame);
    if (caller && libjvm_.Contains(caller->pc)) return OwnFrame(Outcome::kStepped, *caller);
    return OwnFrame(IsPastDump(frame.fp + kWord) ? Outcome::kDumpEnded : Outcome::kStuck);
  }
  std::optional<ReturnSite> site = code_.ReturnSiteAt(frame.pc);
  if (site && site->blob->kind == Blob::Kind::kMethod) {
    const FrameReading reading = ReadCompiledCaller(frame, *site);
    if (reading.outcome != Outcome::kStuck || !code_.WasReplaced(*site)) return reading;
    site = code_.ReturnSiteAt(frame.pc);
  }
  if (!site) return {};
  if (site->blob->kind == Blob::Kind::kMethod) return ReadCompiledCaller(frame, *site);
  return site->blob->kind == Blob::Kind::kInterpreter ? ReadInterpreted(frame)
                                                      : ReadStubCaller(frame, *site->blob);
}

FrameReading FrameReader::ReadCompiledCaller(const FrameCursor& frame, const ReturnSite& site) {
  FrameReading reading{.scope = site.scope, .caller = {}};
  if (site.is_deoptimized()) {
    const std::optional<ReturnSite> original =
        code_.ReturnSiteAt(Word(frame.sp + site.blob->original_pc_offset));
    if (original && original->blob == site.blob) reading.scope = original->scope;
  }
  if (site.blob->frame_bytes < kRecordBytes) return {};
  const Caller caller = ByShape(frame, {site.blob->frame_bytes});
  if (!caller) {
    reading.outcome = Outcome::kDumpEnded;
  } else if (code_.Contains(caller->pc)) {
    reading.outcome = Outcome::kStepped;
    reading.caller = *caller;
  } else {
    reading.scope = {};
  }
  return reading;
}

FrameReading FrameReader::ReadInterpreted(const FrameCursor& frame,
                                          std::optional<uint64_t> bytecode_register) {
  if (frame.fp % kWord != 0 || frame.fp < frame.sp + conventions_.fixed_frame_bytes) return {};
  const Caller caller = ByRecord(frame);
  if (!caller) return IsPastDump(frame.fp + kWord) ? OwnFrame(Outcome::kDumpEnded) : FrameReading();
  if (!code_.Contains(caller->pc)) return {};
  const Scope scope =
      code_.Interpreted(Word(frame.fp - kMethodOffset), Word(frame.fp - conventions_.bytecode_pointer_offset),
                        bytecode_register);
  if (scope.method == nullptr) return {};
  // The arguments and locals lie between this frame and a compiled caller's.
  return {false,
          scope,
          Outcome::kStepped,
          {caller->pc, std::max(caller->sp, Word(frame.fp - kCallerSpOffset)), caller->fp}};
}

FrameReading FrameReader::ReadStubCaller(const FrameCursor& frame, const Blob& stub) {
  if (IsContinuationStub(stub) && !code_.FollowsCall(frame.pc)) return OwnFrame(Outcome::kStuck);
  if (stub.frame_bytes >= kRecordBytes) {
    const Caller caller = ByShape(frame, {stub.frame_bytes});
    if (!caller) return OwnFrame(Outcome::kDumpEnded);
    if (code_.ReturnSiteAt(caller->pc)) return OwnFrame(Outcome::kStepped, *caller);
  }
  const Caller caller = ByStubRecord(frame);
  if (caller && code_.ReturnSiteAt(caller->pc)) return OwnFrame(Outcome::kStepped, *caller);
  // One guess does not rest on another.
  if (is_confirming_) return OwnFrame(WithoutJavaCaller(frame));
  // The stubs that pass an exception on make calls without a frame.
  const Caller above = stub.name.ends_with("C2I adapters") ? BySavedStackPointer(frame)
                                                           : AbovePushedWords(frame, {kWord, false}, {});
  return above ? OwnFrame(Outcome::kStepped, *above) : OwnFrame(WithoutJavaCaller(frame));
}

FrameReading FrameReader::ReadLeaf(const FrameCursor& frame, const Registers& registers) {
  const Blob* const blob = code_.BlobAt(frame.pc);
  if (blob == nullptr) return {};
  if (blob->kind == Blob::Kind::kInterpreter) return ReadInterpreterLeaf(frame, registers);
  // The links between method handles pass for methods, but only jump.
  const bool is_method = blob->kind == Blob::Kind::kMethod && blob->frame_bytes >= kRecordBytes;
  return is_method ? ReadCompiledLeaf(frame, registers, *blob) : ReadStubLeaf(frame, registers, *blob);
}

FrameReading FrameReader::ReadCompiledLeaf(const FrameCursor& frame, const Registers& registers,
                                           const Blob& method) {
  const Caller if_frameless = ByShape(frame, conventions_.frameless, registers);
  // A call may go by way of a stub at the end of the calling method.
  if (frame.pc >= method.stubs_begin && if_frameless && method.range.Contains(if_frameless->pc) &&
      LeadsOut(if_frameless)) {
    return OwnFrame(Outcome::kStepped, *if_frameless);
  }
  const StoppedSite site = code_.StoppedAt(method, frame.pc);
  const Caller expected = ByShape(frame, site.shape, registers);
  if (!expected) return {false, site.scope, Outcome::kDumpEnded, {}};
  if (LeadsOut(expected)) return {false, site.scope, Outcome::kStepped, *expected};

  // Code pushes a few words now and then, and the prologue of an invalidated method is overwritten.
  if (const Caller caller = AbovePushedWords(frame, {method.frame_bytes}, registers))
    return {false, site.scope, Outcome::kStepped, *caller};
  if (frame.pc - method.entry > FrameConventions::kPrologueBytes) return {};
  for (const Caller& caller : {if_frameless, ByShape(frame, {kRecordBytes})}) {
    if (LeadsOut(caller)) return {false, site.scope, Outcome::kStepped, *caller};
  }
  return {};
}

FrameReading FrameReader::ReadInterpreterLeaf(const FrameCursor& frame, const Registers& registers) {
  const FrameReading reading = ReadInterpreted(frame, registers.Get(conventions_.bytecode_pointer_register));
  const bool is_interpreted = reading.outcome == Outcome::kStepped;
  if (is_interpreted && Word(frame.fp - kLastSpOffset) == 0) return reading;

  // A method is being entered or left, and that time goes to its caller.
  if (frame.fp - frame.sp < conventions_.fixed_frame_bytes) {
    if (Caller caller = ByRecord(frame)) {
      const uint64_t in_register = registers.Get(conventions_.caller_sp_registers.front()).value_or(0);
      caller->sp = std::max(caller->sp, dump_.Word(frame.fp - kCallerSpOffset).value_or(in_register));
      if (LeadsOut(caller)) return OwnFrame(Outcome::kStepped, *caller);
    }
  }
  if (const Caller caller = BetweenFrames(frame, registers, /*to_interpreter=*/false))
    return OwnFrame(Outcome::kStepped, *caller);
  // Compiled code may leave the frame pointer as an interpreted frame further out had it.
  if (is_interpreted && (BetweenFrames(frame, registers, /*to_interpreter=*/true) ||
                         !HasCompiledFrameBetween(frame.sp, frame.fp)))
    return reading;
  return {};
}

FrameReading FrameReader::ReadStubLeaf(const FrameCursor& frame, const Registers& registers,
                                       const Blob& stub) {
  // C1's code pushes two arguments for this one, below its frame.
  if (stub.name.find("slow_subtype_check") != std::string::npos) {
    const Caller caller = AbovePushedWords(frame, conventions_.frameless, registers, 2 * kWord);
    return caller ? OwnFrame(Outcome::kStepped, *caller) : OwnFrame(Outcome::kStuck);
  }
  const Caller if_frameless = ByShape(frame, conventions_.frameless, registers);
  const Caller by_record = ByStubRecord(frame);
  const bool has_saved_link = by_record && by_record->pc == registers.Get(conventions_.link_register);
  const bool has_just_pushed = Word(frame.sp) == frame.fp;
  for (const Caller& caller :
       {has_saved_link ? by_record : std::nullopt, if_frameless,
        has_just_pushed ? ByShape(frame, {kRecordBytes}) : std::nullopt,
        stub.frame_bytes >= kRecordBytes ? ByShape(frame, {stub.frame_bytes}) : std::nullopt, by_record}) {
    if (LeadsOut(caller)) return OwnFrame(Outcome::kStepped, *caller);
  }
  for (const bool to_interpreter : {false, true}) {
    if (const Caller caller = BetweenFrames(frame, registers, to_interpreter))
      return OwnFrame(Outcome::kStepped, *caller);
  }
  // The JVM's C++ calls some stubs too.
  if (!has_saved_link && if_frameless && libjvm_.Contains(if_frameless->pc))
    return OwnFrame(Outcome::kStepped, *if_frameless);
  // Some push a few registers and nothing else.
  const Caller above = AbovePushedWords(frame, conventions_.frameless, registers);
  return above ? OwnFrame(Outcome::kStepped, *above) : OwnFrame(WithoutJavaCaller(frame));
}

FrameReader::Caller FrameReader::AbovePushedWords(const FrameCursor& frame, FrameShape shape,
                                                  const Registers& registers, uint64_t argument_bytes) {
  for (uint64_t pushed = 0; pushed <= kMostPushedBytes; pushed += kWord) {
    Caller caller = ByShape(frame, {shape.bytes + pushed, shape.has_saved}, registers);
    if (caller) caller->sp += argument_bytes;
    if (LeadsOut(caller)) return caller;
    // To look past what may be the real return address could skip a frame.
    if (shape.has_saved && caller && code_.Contains(caller->pc)) break;
  }
  return std::nullopt;
}

// An adapter that calls the JVM first saves all registers. One of them points at its return address, just
// above.
FrameReader::Caller FrameReader::BySavedStackPointer(const FrameCursor& frame) {
  constexpr uint64_t kSavedRegisterBytes = 48 * kWord;
  for (uint64_t offset = 0; offset < kLargestStubFrame; offset += kWord) {
    const uint64_t slot = frame.sp + offset, saved = Word(slot);
    if (saved <= slot || saved - slot > kSavedRegisterBytes) continue;
    const FrameCursor caller{Word(saved), saved + kWord, frame.fp};
    if (LeadsOut(caller)) return caller;
  }
  return std::nullopt;
}

FrameReader::Caller FrameReader::ByShape(const FrameCursor& frame, FrameShape shape,
                                         const Registers& registers) const {
  const uint64_t sp = frame.sp + shape.bytes;
  const bool is_in_register = !shape.has_saved && conventions_.link_register != kNoRegister;
  const std::optional<uint64_t> pc =
      is_in_register ? registers.Get(conventions_.link_register) : dump_.Word(sp - kWord);
  if (!pc) return std::nullopt;
  return FrameCursor{*pc & conventions_.code_address_mask, sp,
                     shape.has_saved ? Word(sp - kRecordBytes) : frame.fp};
}

FrameReader::Caller FrameReader::ByRecord(const FrameCursor& frame) const {
  if (frame.fp < frame.sp) return std::nullopt;
  return ByShape({.sp = frame.fp}, {kRecordBytes});
}

// A stub that keeps no record leaves the frame pointer at some interpreted frame's.
FrameReader::Caller FrameReader::ByStubRecord(const FrameCursor& frame) {
  if (frame.fp - frame.sp > kLargestStubFrame || ReadInterpreted(frame).outcome == Outcome::kStepped)
    return std::nullopt;
  if (Word(frame.fp + kWord) != kEntryBarrierMark) return ByRecord(frame);
  return FrameCursor{Word(frame.fp + kRecordBytes), frame.fp + kRecordBytes + kWord, Word(frame.fp)};
}

// The interpreter and the adapters move arguments about, with the way back kept in registers.
FrameReader::Caller FrameReader::BetweenFrames(const FrameCursor& frame, const Registers& registers,
                                               bool to_interpreter) {
  absl::InlinedVector<uint64_t, 4> pcs, sps;
  if (const Caller frameless = ByShape(frame, conventions_.frameless, registers))
    pcs.push_back(frameless->pc);
  for (const uint8_t number : conventions_.return_address_registers)
    pcs.push_back(registers.Get(number).value_or(0));
  if (Word(frame.sp) == frame.fp) pcs.push_back(Word(frame.sp + kWord));
  for (const uint8_t number : conventions_.caller_sp_registers)
    sps.push_back(registers.Get(number).value_or(0));
  sps.push_back(frame.sp);

  for (const uint64_t pc : pcs) {
    if (!code_.Contains(pc) || IsInterpreter(pc) != to_interpreter) continue;
    for (const uint64_t sp : sps) {
      const FrameCursor caller{pc, sp, frame.fp};
      if (dump_.HasWord(sp) && caller.IsFurtherOutThan(frame) && LeadsOut(caller)) return caller;
    }
  }
  return std::nullopt;
}

// A stub that native code called is left to the walk's own use of the frame pointer, unless that would skip
// frames.
Outcome FrameReader::WithoutJavaCaller(const FrameCursor& frame) {
  const Caller caller = ByStubRecord(frame);
  if (!caller)
    return frame.fp - frame.sp <= kLargestStubFrame && IsPastDump(frame.fp + kWord) ? Outcome::kDumpEnded
                                                                                    : Outcome::kStuck;
  return code_.Contains(caller->pc) || HasCompiledFrameBetween(frame.sp, frame.fp) ? Outcome::kStuck
                                                                                   : Outcome::kNotMine;
}

bool FrameReader::LeadsOut(const Caller& caller) {
  if (!caller) return false;
  FrameCursor frame = *caller;
  for (int depth = 0; depth < kFramesToConfirm; ++depth) {
    if (!code_.Contains(frame.pc)) return false;
    is_confirming_ = true;
    const FrameReading reading = ReadCaller(frame);
    is_confirming_ = false;
    if (reading.outcome == Outcome::kStuck) {
      const Blob* const blob = code_.BlobAt(frame.pc);
      return blob != nullptr && IsContinuationStub(*blob);
    }
    if (reading.outcome != Outcome::kStepped || frame.pc == call_stub_return_) break;
    frame = reading.caller;
  }
  return true;
}

bool FrameReader::IsInterpreter(uint64_t pc) {
  const Blob* const blob = code_.BlobAt(pc);
  return blob != nullptr && blob->kind == Blob::Kind::kInterpreter;
}

bool FrameReader::HasCompiledFrameBetween(uint64_t low, uint64_t high) {
  if (high - low > kLargestStubFrame) return true;
  for (uint64_t offset = 0; offset < high - low; offset += kWord) {
    const std::optional<ReturnSite> site = code_.ReturnSiteAt(Word(low + offset));
    if (site && site->blob->kind == Blob::Kind::kMethod) return true;
  }
  return false;
}

bool FrameReader::IsPastDump(uint64_t address) const {
  return !dump_.HasWord(address) && address - dump_.start < dump_.bytes.size() + kLargestLikelyFrame;
}

}  // namespace ptop::hotspot
