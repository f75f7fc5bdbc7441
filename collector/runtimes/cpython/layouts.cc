#include "collector/runtimes/cpython/layouts.h"

namespace ptop::cpython {
namespace {

// Each row is what print_layout.c prints.
// clang-format off
constexpr Layout kLayouts[] = {
    {.minor = 9, .first_interpreter = 32, .next_interpreter = 0, .first_thread = 8, .next_thread = 8,
     .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_instruction = 104,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120, .object_type = 8,
     .object_size = 16, .type_name = 24, .bytes_data = 32, .string_state = 32, .string_width_bit = 2,
     .string_compact_bit = 5, .string_ascii_bit = 6, .ascii_data = 48, .wide_data = 72},
    {.minor = 10, .first_interpreter = 32, .next_interpreter = 0, .first_thread = 8, .next_thread = 8,
     .thread_id = 176, .thread_frame = 24, .thread_cframe = 48, .cframe_previous = 8, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 96, .code_first_line = 40, .code_file = 104, .code_name = 112,
     .code_lines = 120, .object_type = 8, .object_size = 16, .type_name = 24, .bytes_data = 32,
     .string_state = 32, .string_width_bit = 2, .string_compact_bit = 5, .string_ascii_bit = 6,
     .ascii_data = 48, .wide_data = 72},
    {.minor = 11, .first_interpreter = 40, .next_interpreter = 0, .first_thread = 16, .next_thread = 8,
     .thread_id = 152, .thread_cframe = 56, .cframe_previous = 16, .cframe_frame = 8, .frame_previous = 48,
     .frame_code = 32, .frame_instruction = 56, .frame_entry_mark = 68, .code_first_line = 72, .code_file = 112,
     .code_name = 128, .code_lines = 136, .code_instructions = 184, .object_type = 8, .object_size = 16,
     .type_name = 24, .bytes_data = 32, .string_state = 32, .string_width_bit = 2, .string_compact_bit = 5,
     .string_ascii_bit = 6, .ascii_data = 48, .wide_data = 72},
    {.minor = 12, .first_interpreter = 40, .next_interpreter = 0, .first_thread = 72, .next_thread = 8,
     .thread_id = 136, .thread_cframe = 56, .cframe_previous = 8, .cframe_frame = 0, .frame_previous = 8,
     .frame_code = 0, .frame_instruction = 56, .frame_entry_mark = 70, .code_first_line = 68, .code_file = 112,
     .code_name = 128, .code_lines = 136, .code_instructions = 192, .object_type = 8, .object_size = 16,
     .type_name = 24, .bytes_data = 32, .string_state = 32, .string_width_bit = 2, .string_compact_bit = 5,
     .string_ascii_bit = 6, .ascii_data = 40, .wide_data = 56},
    {.minor = 13, .first_interpreter = -40, .next_interpreter = -64, .first_thread = -72, .next_thread = -168,
     .thread_id = -192, .thread_frame = -184, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_entry_mark = 70, .code_first_line = 68, .code_file = 112, .code_name = 128, .code_lines = 136,
     .code_instructions = 200, .object_type = 8, .object_size = 16, .type_name = 24, .bytes_data = 32,
     .string_state = 32, .string_width_bit = 2, .string_compact_bit = 5, .string_ascii_bit = 6,
     .ascii_data = 40, .wide_data = 56},
    {.minor = 13, .free_threaded = true, .first_interpreter = -40, .next_interpreter = -64, .first_thread = -72,
     .next_thread = -168, .thread_id = -192, .thread_frame = -184, .frame_previous = 8, .frame_code = 0,
     .frame_instruction = 56, .frame_entry_mark = 70, .code_first_line = 84, .code_file = 128, .code_name = 144,
     .code_lines = 152, .code_instructions = 216, .object_type = 24, .object_size = 32, .type_name = 40,
     .bytes_data = 48, .string_state = 48, .string_width_bit = 2, .string_compact_bit = 5,
     .string_ascii_bit = 6, .ascii_data = 56, .wide_data = 72},
    {.minor = 14, .first_interpreter = -40, .next_interpreter = -64, .first_thread = -72, .next_thread = -192,
     .thread_id = -216, .thread_frame = -208, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_entry_mark = 74, .code_first_line = 68, .code_file = 112, .code_name = 128, .code_lines = 136,
     .code_instructions = 208, .object_type = 8, .object_size = 16, .type_name = 24, .bytes_data = 32,
     .string_state = 32, .string_width_bit = 2, .string_compact_bit = 5, .string_ascii_bit = 6,
     .ascii_data = 40, .wide_data = 56},
    {.minor = 14, .free_threaded = true, .first_interpreter = -40, .next_interpreter = -64, .first_thread = -72,
     .next_thread = -192, .thread_id = -216, .thread_frame = -208, .frame_previous = 8, .frame_code = 0,
     .frame_instruction = 56, .frame_entry_mark = 78, .code_first_line = 84, .code_file = 128, .code_name = 144,
     .code_lines = 152, .code_instructions = 232, .code_thread_copies = 224, .object_type = 24,
     .object_size = 32, .type_name = 40, .bytes_data = 48, .string_state = 48, .string_width_bit = 8,
     .string_compact_bit = 11, .string_ascii_bit = 12, .ascii_data = 56, .wide_data = 72},
};
// clang-format on

}  // namespace

const Layout* LayoutOf(int minor, bool free_threaded) {
  for (const Layout& layout : kLayouts) {
    if (layout.minor == minor && layout.free_threaded == free_threaded) return &layout;
  }
  return nullptr;
}

}  // namespace ptop::cpython
