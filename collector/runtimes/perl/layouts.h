#pragma once

#include <cstdint>

namespace ptop::perl {

// Where one version keeps what ptop reads, in bytes, on any 64-bit machine. In Perl's own words, a statement
// is a COP, a stack a PERL_SI, code a CV and a package a stash.
struct Layout {
  int minor;
  // In the interpreter. Without threads, each is a variable of its own.
  int current_statement, current_values, current_stack;
  int stack_values, stack_contexts, stack_previous, stack_top;
  int context_size, context_statement, context_return, context_code;
  uint32_t block_context, sub_context, format_context, eval_context, eval_block_flags, regex_flags;
  int code_package, code_start, code_name, code_flags;
  uint32_t named_flag, lexical_flag, cloned_flag;
  int operation_type;
  int statement_type;  // The next is that of a statement under the debugger.
  int statement_line, statement_file;
  int glob_type, array_type, hash_type, glob_name, glob_package, package_name, package_name_count;
};

// What print_layout.c prints. So far, versions differ in one number.
constexpr Layout LayoutWith(int minor, int statement_type) {
  // clang-format off
  return
    {.minor = minor, .current_statement = 208, .current_values = 216, .current_stack = 224, .stack_values = 0,
     .stack_contexts = 8, .stack_previous = 16, .stack_top = 32, .context_size = 104, .context_statement = 16,
     .context_return = 48, .context_code = 72, .block_context = 2, .sub_context = 9, .format_context = 10,
     .eval_context = 11, .eval_block_flags = 192, .regex_flags = 128, .code_package = 32, .code_start = 40,
     .code_name = 56, .code_flags = 92, .named_flag = 32768, .lexical_flag = 65536, .cloned_flag = 64,
     .operation_type = 32, .statement_type = statement_type, .statement_line = 36, .statement_file = 48,
     .glob_type = 9, .array_type = 11, .hash_type = 12, .glob_name = 32, .glob_package = 40,
     .package_name = 32, .package_name_count = 60};
  // clang-format on
}

inline constexpr Layout kLayouts[] = {LayoutWith(36, 195), LayoutWith(40, 198), LayoutWith(42, 202),
                                      LayoutWith(44, 202)};

}  // namespace ptop::perl
