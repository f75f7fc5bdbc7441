#pragma once

#include <cstdint>

namespace ptop::ruby {

// Where one version keeps what ptop reads, in bytes, on any 64-bit machine. In Ruby's own words, a context is
// an execution context, code an iseq, and a method a method entry.
struct Layout {
  int major, minor;
  int context_stack, context_stack_words, context_frame;
  int frame_size, frame_instruction, frame_code, frame_environment;
  int method_id, method_owner;
  int code_body, body_size, body_instructions, body_path, body_label, body_first_line;
  bool first_line_is_tagged;
  int body_lines, body_line_count, body_line_index, line_size;
  int string_text;  // Of one that is short enough to be in its object.
  // Zero before 3.3, when a class's name was one of its variables.
  int class_name = 0, class_attached = 0;
  uint32_t singleton_flag = 0;
};

// Each row is what print_layout.c prints.
// clang-format off
inline constexpr Layout kLayouts[] = {
    {.major = 3, .minor = 1, .context_stack = 0, .context_stack_words = 8, .context_frame = 16,
     .frame_size = 64, .frame_instruction = 0, .frame_code = 16, .frame_environment = 32, .method_id = 24,
     .method_owner = 32, .code_body = 16, .body_size = 4, .body_instructions = 8, .body_path = 64,
     .body_label = 80, .body_first_line = 88, .first_line_is_tagged = true, .body_lines = 120,
     .body_line_count = 136, .body_line_index = 144, .line_size = 12, .string_text = 16},
    {.major = 3, .minor = 2, .context_stack = 0, .context_stack_words = 8, .context_frame = 16,
     .frame_size = 64, .frame_instruction = 0, .frame_code = 16, .frame_environment = 32, .method_id = 24,
     .method_owner = 32, .code_body = 16, .body_size = 4, .body_instructions = 8, .body_path = 64,
     .body_label = 80, .body_first_line = 88, .first_line_is_tagged = false, .body_lines = 112,
     .body_line_count = 128, .body_line_index = 136, .line_size = 12, .string_text = 24},
    {.major = 3, .minor = 3, .context_stack = 0, .context_stack_words = 8, .context_frame = 16,
     .frame_size = 56, .frame_instruction = 0, .frame_code = 16, .frame_environment = 32, .method_id = 24,
     .method_owner = 32, .code_body = 16, .body_size = 4, .body_instructions = 8, .body_path = 64,
     .body_label = 80, .body_first_line = 88, .first_line_is_tagged = false, .body_lines = 112,
     .body_line_count = 128, .body_line_index = 136, .line_size = 12, .string_text = 24, .class_name = 152,
     .class_attached = 128, .singleton_flag = 4096},
    // This one was read from the library's machine code.
    {.major = 3, .minor = 4, .context_stack = 0, .context_stack_words = 8, .context_frame = 16,
     .frame_size = 56, .frame_instruction = 0, .frame_code = 16, .frame_environment = 32, .method_id = 24,
     .method_owner = 32, .code_body = 16, .body_size = 4, .body_instructions = 8, .body_path = 64,
     .body_label = 80, .body_first_line = 88, .first_line_is_tagged = false, .body_lines = 112,
     .body_line_count = 128, .body_line_index = 136, .line_size = 12, .string_text = 24, .class_name = 152,
     .class_attached = 128, .singleton_flag = 8192},
};
// clang-format on

}  // namespace ptop::ruby
