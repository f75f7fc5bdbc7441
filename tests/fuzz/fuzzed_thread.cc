#include "tests/fuzz/fuzzed_thread.h"

#include <dwarf.h>

#include <bit>

#include "arch/code_shapes.h"
#include "arch/unwind_step.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

std::vector<DwarfOperation> ReadFuzzedExpression(ByteReader& reader) {
  std::vector<DwarfOperation> operations(reader.U8() % 16);
  for (size_t index = 0; index < operations.size(); ++index)
    operations[index] = {reader.U8(), ReadFuzzedWord(reader), reader.U8(), 3 * index};
  return operations;
}

FrameRule ReadFuzzedRule(ByteReader& reader) {
  const auto offset = [&] { return static_cast<int64_t>(ReadFuzzedWord(reader)); };
  FrameRule rule{reader.U8(), offset(), ReadFuzzedExpression(reader), reader.U8(), reader.U8() % 2 != 0};
  rule.registers.resize(reader.U8() % 8);
  for (RegisterRule& saved : rule.registers)
    saved = {reader.U8(), static_cast<RegisterRule::Kind>(reader.U8() % 6), offset(),
             ReadFuzzedExpression(reader)};
  return rule;
}

}  // namespace

std::string FuzzedWord(uint8_t region, uint32_t place) {
  return ByteWriter(false).U32(place << 8 | region).bytes();
}

uint64_t ReadFuzzedWord(ByteReader& reader) {
  const uint32_t word = reader.U32();
  const uint8_t region = word % 8;
  if (region == kWideRegion) return reader.U64();
  return region == kNumberRegion ? static_cast<int32_t>(word) >> 8 : StartOfRegion(region) + (word >> 8);
}

FuzzedThread::FuzzedThread(const Architecture& architecture, ByteReader& reader) {
  registers.resize(std::popcount(architecture.perf_mask));
  for (uint64_t& value : registers) value = architecture.Wrap(ReadFuzzedWord(reader));
  ByteWriter words(false);
  while (!reader.rest().empty()) words.Number(ReadFuzzedWord(reader), architecture.word_size);
  const Bytes bytes = AsBytes(words.bytes());
  stack.assign(bytes.begin(), bytes.end());
}

std::string SeedThread(const Architecture& architecture, const std::string& pc, const std::string& caller) {
  std::string thread;
  for (size_t number = 0; number < architecture.perf_to_dwarf.size(); ++number) {
    if (!(architecture.perf_mask >> number & 1)) continue;
    const uint8_t dwarf = architecture.perf_to_dwarf[number];
    thread += dwarf == architecture.program_counter
                  ? pc
                  : FuzzedWord(kStackRegion, dwarf == architecture.stack_pointer ? 0 : 64);
  }
  for (int word = 0; word < 32; ++word) thread += caller;
  return thread;
}

bool StepByFuzzedRule(const Architecture& architecture, ByteReader reader) {
  const std::string_view code = AsText(reader.rest()).substr(0, 16);
  CallEnding(architecture.arch, code);
  LeafShapeOf(architecture.arch, code.substr(0, code.size() / 2), code.substr(code.size() / 2));
  SignalReturnRule(architecture.arch, code);

  const FrameRule rule = ReadFuzzedRule(reader);
  const FuzzedThread thread(architecture, reader);
  Registers registers = Registers::FromPerf(architecture, architecture.perf_mask, thread.registers);
  FrameCursor cursor = FrameCursor::Of(architecture, registers);
  const StackDump dump{cursor.sp, thread.stack, architecture.word_size};
  const CompactRule compact = CompactRule::Of(architecture, rule);
  if (compact.takes_compact_step() && CompactStep(compact, dump, cursor))
    Require(cursor.sp > dump.start, "a compact step moves up the stack");
  return GeneralStep(architecture, rule, dump, registers);
}

// The CFA is the stack pointer plus 16, and the return address is 8 below it.
std::string SeedRule(const Architecture& architecture) {
  const auto byte = [](int value) { return std::string(1, static_cast<char>(value)); };
  const auto operation = [&](int atom, uint32_t number) {
    return byte(atom) + FuzzedWord(kNumberRegion, number) + byte(0);
  };
  const std::string column = byte(architecture.program_counter);
  const std::string zero = FuzzedWord(kNumberRegion, 0);
  return byte(0) + zero + byte(1) + operation(DW_OP_breg0 + architecture.stack_pointer, 16) + column +
         byte(0) + byte(1) + column + byte(static_cast<int>(RegisterRule::Kind::kAtExpression)) + zero +
         byte(3) + operation(DW_OP_lit8, 0) + operation(DW_OP_minus, 0) + operation(DW_OP_skip, 0);
}

}  // namespace ptop
