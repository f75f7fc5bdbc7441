#pragma once

#include <cstdint>

namespace ptop::php {

// Where one version keeps what ptop reads, in bytes, on any 64-bit machine.
struct Layout {
  int minor;
  uint32_t api;  // The number that its modules are built for.
  int current_frame, frame_instruction, frame_function, frame_flags, frame_previous;
  uint32_t entry_flag;
  int function_name, function_class, function_instruction_count, function_instructions, function_file;
  int function_lines;  // The first and the last.
  uint32_t static_flag;
  int instruction_size, instruction_line, class_name;
};

// Each row is what print_layout.c prints.
// clang-format off
inline constexpr Layout kLayouts[] = {
    {.minor = 1, .api = 20210902, .current_frame = 488, .frame_instruction = 0, .frame_function = 24,
     .frame_flags = 40, .frame_previous = 48, .entry_flag = 131072, .function_name = 8, .function_class = 16,
     .function_instruction_count = 68, .function_instructions = 72, .function_file = 144,
     .function_lines = 152, .static_flag = 16, .instruction_size = 32, .instruction_line = 24,
     .class_name = 8},
    {.minor = 2, .api = 20220829, .current_frame = 488, .frame_instruction = 0, .frame_function = 24,
     .frame_flags = 40, .frame_previous = 48, .entry_flag = 131072, .function_name = 8, .function_class = 16,
     .function_instruction_count = 80, .function_instructions = 88, .function_file = 152,
     .function_lines = 160, .static_flag = 16, .instruction_size = 32, .instruction_line = 24,
     .class_name = 8},
    {.minor = 4, .api = 20240924, .current_frame = 488, .frame_instruction = 0, .frame_function = 24,
     .frame_flags = 40, .frame_previous = 48, .entry_flag = 131072, .function_name = 8, .function_class = 16,
     .function_instruction_count = 96, .function_instructions = 104, .function_file = 168,
     .function_lines = 176, .static_flag = 16, .instruction_size = 32, .instruction_line = 24,
     .class_name = 8},
    {.minor = 5, .api = 20250925, .current_frame = 512, .frame_instruction = 0, .frame_function = 24,
     .frame_flags = 40, .frame_previous = 48, .entry_flag = 131072, .function_name = 8, .function_class = 16,
     .function_instruction_count = 96, .function_instructions = 104, .function_file = 168,
     .function_lines = 176, .static_flag = 16, .instruction_size = 32, .instruction_line = 24,
     .class_name = 8},
};
// clang-format on

}  // namespace ptop::php
