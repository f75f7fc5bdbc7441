#pragma once

#include <array>

#include "collector/runtimes/php/layouts.h"
#include "tests/support/made_up_interpreter.h"

namespace ptop {

extern const RuntimeKind kPhp;

// Line 3 of a.php has called Page->render, which is on line 7.
struct MadeUpPhp : MadeUpInterpreter {
  explicit MadeUpPhp(const php::Layout& layout);

  uint64_t name = 0, inner_frame = 0, outer_frame = 0;

 private:
  uint64_t String(std::string_view text);
};

inline uint64_t MadeUpPhp::String(std::string_view text) {
  const uint64_t string = Allocate(24 + text.size());
  uint64_t hash = 5381;
  for (const char character : text) hash += (hash << 5) + character;
  process.Put(string, std::array<uint64_t, 3>{uint64_t{6} << 32, hash, text.size()});
  PutText(string + 24, text);
  return string;
}

inline MadeUpPhp::MadeUpPhp(const php::Layout& layout) : MadeUpInterpreter(kPhp, Arch::kX86_64) {
  process.symbols["execute_ex"] = {0x1000, 0x100};
  const uint64_t modules = Variable("module_registry", 0, 56), bucket = Allocate(32), module = Allocate(8);
  PutWord(modules + 16, bucket);
  process.Put(modules + 28, 1);
  PutWord(bucket, module);
  process.Put(module + 4, layout.api);
  const uint64_t globals = Variable("executor_globals", 0, 1024), file = String("a.php"), page = Allocate(16);
  PutWord(page + layout.class_name, String("Page"));
  name = String("render");
  const auto frame = [&](uint64_t function_name, uint64_t owner, uint32_t line) {
    const uint64_t made = Allocate(64), function = Allocate(256), instruction = Allocate(32);
    PutWord(function, 2);
    PutWord(function + layout.function_name, function_name);
    PutWord(function + layout.function_class, owner);
    PutWord(function + layout.function_file, file);
    process.Put(function + layout.function_lines, std::array{1, 9});
    process.Put(instruction + layout.instruction_line, line);
    PutWord(made + layout.frame_function, function);
    PutWord(made + layout.frame_instruction, instruction);
    return made;
  };
  outer_frame = frame(0, 0, 3);
  inner_frame = frame(name, page, 7);
  process.Put(outer_frame + layout.frame_flags, layout.entry_flag);
  PutWord(inner_frame + layout.frame_previous, outer_frame);
  PutWord(globals + layout.current_frame, inner_frame);
}

}  // namespace ptop
