#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/made_up_process.h"

namespace ptop {

extern const RuntimeKind kV8;

// A Node 24 that runs /a b.mjs, with one function on each line. `inner` is inlined in `optimized`, which
// `baseline` calls, which the interpreter calls from `interpreted`.
class MadeUpNode {
 public:
  enum Type {
    kOneByteString = 8,
    kScript = 167,
    kBytecode = 186,
    kCode,
    kStream = 192,
    kBytes = 196,
    kArray,
    kMap = 272,
    kScope = 280,
    kShared = 282,
    kClosure = 2065
  };
  struct Function {
    uint64_t closure, shared_info, bytecode;
  };

  explicit MadeUpNode(bool by_maglev = false) {
    process.bytes.resize(kSize);
    PutConstants();
    meta_map_ = next_ + 1;
    Words({meta_map_, uint64_t{kMap} << 32});
    script = Object(kScript, {String("inner\r\noptimized\nbaseline\rinterpreted"),
                              String("file:///a%20b.mjs"), 0, 0, 0, 0, 0, Small(9)});
    inner = MakeFunction("inner", 0);
    optimized = MakeFunction("optimized", 7);
    baseline = MakeFunction("baseline", 17);
    interpreted = MakeFunction("interpreted", 26);
    optimized_code = by_maglev ? MakeMaglevCode() : MakeTurboFanCode();
    const uint64_t baseline_code = MakeCode(10, baseline.bytecode, std::string("\x08\x18", 2), "");

    const uint64_t start = next_;
    for (const auto& [function, pc] : {std::pair(optimized, optimized_code + 16),
                                       {baseline, baseline_code + 16},
                                       {interpreted, uint64_t{0x1010}}}) {
      const uint64_t sp = Words({0, Small(63), function.bytecode, 0, function.closure, script});
      const uint64_t fp = next_;
      Words({process.walked.size() == 2 ? 0 : fp + 64, 0});
      process.walked.push_back({{pc, sp, fp}, process.walked.empty(), pc != 0x1010, /*lacks_rule=*/true});
    }
    stack_ = {start, next_ - start};
  }

  // The functions of one sample, or why there are none.
  std::vector<std::string> Sample(bool with_bpf) {
    StatusOr<std::unique_ptr<Runtime>> runtime = kV8.make(process, process);
    if (!runtime.ok()) return {MessageOf(runtime.status())};
    if (!(*runtime)->Start().value()) return {};
    if (with_bpf) process.Copy(process.walked[0].cursor.fp);
    const std::string dump = process.BytesAt(stack_.start, stack_.size);
    process.stack_dump = {.start = stack_.start, .bytes = std::as_bytes(std::span(dump))};
    if (after_sample) after_sample();
    (*runtime)->Expand(process);
    return std::exchange(process.placed, {});
  }

  // The field of an object.
  void Set(uint64_t object, int offset, uint64_t value) { process.Put(object - 1 + offset, value); }
  void SetConstant(const std::string& symbol, int value) {
    process.Put(process.symbols.at(symbol).start, value);
  }

  static constexpr size_t kSize = 0x2000;
  MadeUpProcess process;
  std::function<void()> after_sample;
  uint64_t script = 0;
  uint64_t optimized_code = 0;  // Its first instruction.
  Function inner{}, optimized{}, baseline{}, interpreted{};

 private:
  static uint64_t Small(uint64_t value) { return value << 32; }
  static uint64_t Position(uint64_t in_script, uint64_t inlining_plus_one) {
    return (in_script + 1) << 1 | inlining_plus_one << 31;
  }
  // With one entry, for offset zero.
  static std::string PositionTable(uint64_t position) {
    std::string table(1, 2);
    for (position *= 2; position >= 0x80; position >>= 7) table += static_cast<char>(position | 0x80);
    return table + static_cast<char>(position);
  }

  uint64_t Words(const std::vector<uint64_t>& words) {
    const uint64_t start = next_;
    for (const uint64_t word : words) process.Put(std::exchange(next_, next_ + 8), word);
    return start;
  }
  uint64_t Raw(const std::string& bytes) {
    process.bytes.replace(next_ - MadeUpProcess::kStart, bytes.size(), bytes);
    return std::exchange(next_, next_ + (bytes.size() + 7) / 8 * 8);
  }
  uint64_t MapOf(Type type) {
    if (maps_[type] == 0) maps_[type] = Words({meta_map_, Small(type)}) + 1;
    return maps_[type];
  }
  uint64_t Object(Type type, std::vector<uint64_t> fields, const std::string& body = "") {
    fields.insert(fields.begin(), MapOf(type));
    const uint64_t start = Words(fields);
    Raw(body);
    return start + 1;
  }
  uint64_t String(const std::string& text) { return Object(kOneByteString, {Small(text.size())}, text); }
  uint64_t ByteArray(const std::string& bytes) { return Object(kBytes, {Small(bytes.size())}, bytes); }
  uint64_t Array(std::vector<uint64_t> elements) {
    elements.insert(elements.begin(), Small(elements.size()));
    return Object(kArray, elements);
  }

  Function MakeFunction(const std::string& name, uint64_t start) {
    const uint64_t scope = Object(kScope, {1 << 12, 0, 0, Small(start), 0, String(name), 0});
    const uint64_t bytecode =
        Object(kBytecode, {Small(1), 0, ByteArray(PositionTable(Position(start, 0))), 0, 0, 0, 0}, "\x04");
    const uint64_t shared_info = Object(kShared, {bytecode, 0, scope, 0, script, 0, Small(start)});
    return {Object(kClosure, {0, 0, 0, shared_info}), shared_info, bytecode};
  }
  // It has 32 bytes of instructions.
  uint64_t MakeCode(uint64_t kind, uint64_t data, const std::string& positions,
                    const std::string& safepoints) {
    const uint64_t code = Object(kCode, {data, ByteArray(positions), 0, 0, 0, Small(kind), 32});
    MapOf(kStream);
    next_ = (next_ + 31) / 32 * 32;
    return Object(kStream, {code, 0, 0}, std::string(32, 0) + safepoints) - 1 + 32;
  }
  uint64_t MakeTurboFanCode() {
    const uint64_t calls = Object(kBytes, {Small(16), Position(7, 0), 0});
    const uint64_t data = Array({0, 0, 0, Array({inner.shared_info}), 0, 0, 0, optimized.shared_info, calls});
    return MakeCode(12, data, PositionTable(Position(0, 1)), "");
  }
  // Its one call has the second translation, which repeats the first frame of the first.
  uint64_t MakeMaglevCode() {
    const std::string translations = {14, 0, 2, 2, 1, 0, 0, 0, 0, 14, 9, 4, 4, 46, 1, 0, 2, 0, 0};
    const uint64_t data =
        Array({ByteArray(translations), 0, 0, Array({optimized.shared_info, inner.shared_info}), 0, 0, 0,
               optimized.shared_info, ByteArray(""), 0, 0, 0, 0, Small(9), 0});
    return MakeCode(11, data, "", {0, 0, 0, 0, 1, 0, 0, 0, '\x91', 0, 0, 0, 0, 0, 0, 0, 20, 1, 29, 0});
  }

  void PutConstants() {
    const std::initializer_list<std::pair<std::string, uint64_t>> constants = {
        {"TaggedSize", 8},
        {"CodeKindBaseline", 10},
        {"class_JSFunction__shared__", 32},
        {"class_SharedFunctionInfo__flags__", 56},
        {"class_BytecodeArray__data__", 64},
        {"class_InstructionStream__instruction_start__", 32},
        {"type_Script__", kScript},
        {"type_BytecodeArray__", kBytecode},
        {"type_Code__", kCode},
        {"type_InstructionStream__", kStream},
        {"type_TrustedByteArray__", kBytes},
        {"type_TrustedFixedArray__", kArray},
        {"type_Map__", kMap},
        {"type_ScopeInfo__", kScope},
        {"type_SharedFunctionInfo__", kShared},
        {"type_JSFunction__", kClosure}};
    for (const auto& [name, value] : constants) process.symbols["v8dbg_" + name] = {Words({value}), 4};
    process.symbols["_ZN2v88internal7Version6major_E"] = {Words({13}), 4};
    process.symbols["_ZN2v88internal7Version6minor_E"] = {Words({6}), 4};
    process.symbols["_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"] = {Raw(std::string(15, 1)),
                                                                                  15};
  }

  uint64_t next_ = MadeUpProcess::kStart;
  uint64_t meta_map_ = 0;
  std::map<Type, uint64_t> maps_;
  ProcessRange stack_;
};

}  // namespace ptop
