#pragma once

namespace ptop::cpython {

// Where one version keeps what ptop reads, in bytes, on any 64-bit machine. Zero for what it lacks.
struct Layout {
  int minor = 0;
  bool free_threaded = false;
  // A negative one is minus the place in _PyRuntime where the process keeps the offset.
  int first_interpreter = 0, next_interpreter = 0, first_thread = 0, next_thread = 0, thread_id = 0,
      thread_frame = 0;
  // 3.10 to 3.12 keep a `cframe` on the C stack for each entry into the interpreter.
  int thread_cframe = 0, cframe_previous = 0, cframe_frame = 0;
  int frame_previous = 0, frame_code = 0, frame_instruction = 0;
  int frame_entry_mark = 0;  // A byte: `is_entry` in 3.11, and later `owner`.
  int code_first_line = 0, code_file = 0, code_name = 0, code_lines = 0, code_instructions = 0;
  int code_thread_copies = 0;  // Of the instructions, one for each thread.
  int object_type = 0, object_size = 0, type_name = 0, bytes_data = 0;
  int string_state = 0, string_width_bit = 0, string_compact_bit = 0, string_ascii_bit = 0, ascii_data = 0,
      wide_data = 0;
};

// Null for a version that ptop does not know.
const Layout* LayoutOf(int minor, bool free_threaded);

}  // namespace ptop::cpython
