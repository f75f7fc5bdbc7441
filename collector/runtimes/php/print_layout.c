// Prints one PHP's row of layouts.h, from its own headers. To add a version:
//   cc $(php-config --includes) print_layout.c -o print_layout && ./print_layout
#include <php.h>

#include "../frame_list/print_layout.h"

int main(void) {
  printf("{");
  NUMBER(minor, PHP_MINOR_VERSION);
  NUMBER(api, ZEND_MODULE_API_NO);
  OFFSET(current_frame, zend_executor_globals, current_execute_data);
  OFFSET(frame_instruction, zend_execute_data, opline);
  OFFSET(frame_function, zend_execute_data, func);
  OFFSET(frame_flags, zend_execute_data, This.u1.type_info);
  OFFSET(frame_previous, zend_execute_data, prev_execute_data);
  NUMBER(entry_flag, ZEND_CALL_TOP);
  OFFSET(function_name, zend_op_array, function_name);
  OFFSET(function_class, zend_op_array, scope);
  OFFSET(function_instruction_count, zend_op_array, last);
  OFFSET(function_instructions, zend_op_array, opcodes);
  OFFSET(function_file, zend_op_array, filename);
  OFFSET(function_lines, zend_op_array, line_start);
  NUMBER(static_flag, ZEND_ACC_STATIC);
  NUMBER(instruction_size, sizeof(zend_op));
  OFFSET(instruction_line, zend_op, lineno);
  OFFSET(class_name, zend_class_entry, name);
  puts("},");
  return 0;
}
