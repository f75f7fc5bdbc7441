#pragma once

#include <array>

#include "collector/runtimes/ruby/layouts.h"
#include "tests/support/made_up_interpreter.h"

namespace ptop {

extern const RuntimeKind kRuby;

// Line 3 of a.rb has called Page#render, whose line 7 has called the C function `+`.
struct MadeUpRuby : MadeUpInterpreter {
  explicit MadeUpRuby(const ruby::Layout& layout, Arch arch = Arch::kX86_64);

  uint64_t body = 0;  // Of render.

 private:
  uint64_t String(std::string_view text);
  uint64_t Array(uint64_t index, uint64_t element);
  uint64_t Body(std::string_view label, uint32_t line);

  const ruby::Layout& layout_;
};

inline uint64_t MadeUpRuby::String(std::string_view text) {
  const uint64_t string = Allocate(48);
  const bool has_length_in_flags = layout_.string_text == 16;
  PutWord(string, 5 | (has_length_in_flags ? text.size() << 14 : 0));
  if (!has_length_in_flags) PutWord(string + 16, text.size());
  PutText(string + layout_.string_text, text);
  return string;
}

inline uint64_t MadeUpRuby::Array(uint64_t index, uint64_t element) {
  const uint64_t array = Allocate(48);
  process.Put(array, std::array<uint64_t, 6>{7, 0, index + 1, 0, array + 40 - 8 * index, element});
  return array;
}

// Its code has 60 words. The line is that of those from the 55th on, which the index keeps as a bit.
inline uint64_t MadeUpRuby::Body(std::string_view label, uint32_t line) {
  const uint64_t made = Allocate(160), instructions = Allocate(8), lines = Allocate(24),
                 index = Allocate(128);
  process.Put(made + layout_.body_size, 60);
  PutWord(made + layout_.body_instructions, instructions);
  PutWord(instructions, 0x1020);
  PutWord(made + layout_.body_path, Array(0, String("a.rb")));
  PutWord(made + layout_.body_label, String(label));
  PutWord(made + layout_.body_lines, lines);
  process.Put(made + layout_.body_line_count, 2);
  PutWord(made + layout_.body_line_index, index);
  process.Put(lines, 1);
  process.Put(lines + layout_.line_size, line);
  for (int counts = 0; counts < 6; ++counts) PutWord(index + 8 * counts, 0x0102040810204081);
  PutWord(index + 64, 1 << 1);
  return made;
}

inline MadeUpRuby::MadeUpRuby(const ruby::Layout& layout, Arch arch)
    : MadeUpInterpreter(kRuby, arch), layout_(layout) {
  process.Put(Variable("ruby_api_version", 0), std::array{layout.major, layout.minor});
  const uint64_t symbols = Allocate(24), page = Allocate(160), method = Allocate(40);
  process.Put(symbols, std::array<uint64_t, 3>{5000, symbols, Array(0, Array(2 * '+', String("+")))});
  Variable("rb_cObject", page);
  PutWord(page, 2);
  if (layout.class_name != 0) PutWord(page + layout.class_name, String("Page"));
  PutWord(method, 0x601a);
  PutWord(method + layout.method_id, '+');
  PutWord(method + layout.method_owner, page);

  const uint64_t context = Allocate(48), stack = Allocate(512);
  uint64_t frame = stack + 512;
  const auto push = [&](uint64_t flags, uint64_t code_body) {
    const uint64_t environment = Allocate(24) + 16, code = Allocate(24);
    frame -= layout.frame_size;
    PutWord(environment, flags);
    PutWord(environment - 16, method);
    PutWord(frame + layout.frame_environment, environment);
    if (code_body == 0) return;
    PutWord(frame + layout.frame_code, code);
    PutWord(code + layout.code_body, code_body);
    PutWord(frame + layout.frame_instruction,
            ValueAt(process.bytes, code_body + layout.body_instructions - MadeUpProcess::kStart) + 8 * 56);
  };
  const uint64_t top = Body("<main>", 3);
  body = Body("render", 7);
  push(0x799900a1, 0);  // As in a fiber.
  push(0x77770021, top);
  push(0x11110001, body);
  push(0x55550081, 0);
  PutWord(context + layout.context_stack, stack);
  PutWord(context + layout.context_stack_words, 512 / 8);
  PutWord(context + layout.context_frame, frame);
  PutInThreadLocal(context);
}

}  // namespace ptop
