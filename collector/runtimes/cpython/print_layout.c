// Prints one CPython's row of layouts.cc, from its own headers. To add a version:
//   cc $(python3-config --includes) print_layout.c -o print_layout && ./print_layout
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define NUMBER(name, value) printf("." #name " = %ld, ", (long)(value))
#define OFFSET(name, type, member) NUMBER(name, offsetof(type, member))
// From 3.13 these move between patch releases, and the process says where they are.
#if PY_MINOR_VERSION >= 13
#define MOVING(name, type, member, debug_member) NUMBER(name, -offsetof(_Py_DebugOffsets, debug_member))
#else
#define MOVING(name, type, member, debug_member) OFFSET(name, type, member)
#endif
// Where the compiler put the lowest bit of a bit field of a string's state.
#define STATE_BIT(name, member)              \
  do {                                       \
    PyASCIIObject text;                      \
    unsigned bits;                           \
    memset(&text, 0, sizeof text);           \
    text.state.member = 1;                   \
    memcpy(&bits, &text.state, sizeof bits); \
    NUMBER(name, __builtin_ctz(bits));       \
  } while (0)

int main(void) {
  printf("{");
  NUMBER(minor, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
  printf(".free_threaded = true, ");
#endif
  MOVING(first_interpreter, _PyRuntimeState, interpreters.head, runtime_state.interpreters_head);
  MOVING(next_interpreter, PyInterpreterState, next, interpreter_state.next);
#if PY_MINOR_VERSION <= 10
  OFFSET(first_thread, PyInterpreterState, tstate_head);
#else
  MOVING(first_thread, PyInterpreterState, threads.head, interpreter_state.threads_head);
#endif
  MOVING(next_thread, PyThreadState, next, thread_state.next);
  MOVING(thread_id, PyThreadState, thread_id, thread_state.thread_id);

#if PY_MINOR_VERSION <= 10
  OFFSET(thread_frame, PyThreadState, frame);
#elif PY_MINOR_VERSION >= 13
  MOVING(thread_frame, PyThreadState, current_frame, thread_state.current_frame);
#endif
#if PY_MINOR_VERSION == 10
  OFFSET(thread_cframe, PyThreadState, cframe);
  OFFSET(cframe_previous, CFrame, previous);
#elif PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
  OFFSET(thread_cframe, PyThreadState, cframe);
  OFFSET(cframe_previous, _PyCFrame, previous);
  OFFSET(cframe_frame, _PyCFrame, current_frame);
#endif

#if PY_MINOR_VERSION <= 10
  OFFSET(frame_previous, PyFrameObject, f_back);
  OFFSET(frame_code, PyFrameObject, f_code);
  OFFSET(frame_instruction, PyFrameObject, f_lasti);
#else
  OFFSET(frame_previous, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION <= 12
  OFFSET(frame_code, _PyInterpreterFrame, f_code);
  OFFSET(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
  OFFSET(frame_code, _PyInterpreterFrame, f_executable);
  OFFSET(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 11
  OFFSET(frame_entry_mark, _PyInterpreterFrame, is_entry);
#else
  OFFSET(frame_entry_mark, _PyInterpreterFrame, owner);
#endif
#endif

  OFFSET(code_first_line, PyCodeObject, co_firstlineno);
  OFFSET(code_file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION <= 10
  OFFSET(code_name, PyCodeObject, co_name);
#else
  OFFSET(code_name, PyCodeObject, co_qualname);
#endif
#if PY_MINOR_VERSION == 9
  OFFSET(code_lines, PyCodeObject, co_lnotab);
#else
  OFFSET(code_lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION >= 11
  OFFSET(code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
  OFFSET(code_thread_copies, PyCodeObject, co_tlbc);
#endif

  OFFSET(object_type, PyObject, ob_type);
  OFFSET(object_size, PyVarObject, ob_size);
  OFFSET(type_name, PyTypeObject, tp_name);
  OFFSET(bytes_data, PyBytesObject, ob_sval);
  OFFSET(string_state, PyASCIIObject, state);
  STATE_BIT(string_width_bit, kind);
  STATE_BIT(string_compact_bit, compact);
  STATE_BIT(string_ascii_bit, ascii);
  NUMBER(ascii_data, sizeof(PyASCIIObject));
  NUMBER(wide_data, sizeof(PyCompactUnicodeObject));
  puts("},");
  return 0;
}
