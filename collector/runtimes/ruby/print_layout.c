// Prints one Ruby's row of layouts.h, from its own headers. From 3.3 they are not installed, so it takes the
// source as well as the folder with the installed ruby/config.h. To add a version:
//   cc -I SOURCE -I SOURCE/include -I CONFIG print_layout.c -o print_layout && ./print_layout
// 3.1 and 3.2 install them all as one file: give `-include rb_mjit_min_header-VERSION.h` and their own -I,
// and link with -lruby.
#include <ruby/version.h>
#ifndef RUBY_VM_CORE_H
#include "internal/class.h"
#include "iseq.h"
#include "vm_core.h"
#endif

#include "../frame_list/print_layout.h"

typedef struct rb_iseq_constant_body Body;

int main(void) {
  printf("{");
  NUMBER(major, RUBY_API_VERSION_MAJOR);
  NUMBER(minor, RUBY_API_VERSION_MINOR);
  OFFSET(context_stack, rb_execution_context_t, vm_stack);
  OFFSET(context_stack_words, rb_execution_context_t, vm_stack_size);
  OFFSET(context_frame, rb_execution_context_t, cfp);
  NUMBER(frame_size, sizeof(rb_control_frame_t));
  OFFSET(frame_instruction, rb_control_frame_t, pc);
  OFFSET(frame_code, rb_control_frame_t, iseq);
  OFFSET(frame_environment, rb_control_frame_t, ep);
  OFFSET(method_id, rb_method_entry_t, called_id);
  OFFSET(method_owner, rb_method_entry_t, owner);
  OFFSET(code_body, rb_iseq_t, body);
  OFFSET(body_size, Body, iseq_size);
  OFFSET(body_instructions, Body, iseq_encoded);
  OFFSET(body_path, Body, location.pathobj);
  OFFSET(body_label, Body, location.label);
  OFFSET(body_first_line, Body, location.first_lineno);
  printf(".first_line_is_tagged = %s, ", sizeof(((Body*)0)->location.first_lineno) == 8 ? "true" : "false");
  OFFSET(body_lines, Body, insns_info.body);
  OFFSET(body_line_count, Body, insns_info.size);
  OFFSET(body_line_index, Body, insns_info.succ_index_table);
  NUMBER(line_size, sizeof(struct iseq_insn_info_entry));
  OFFSET(string_text, struct RString, as.embed.ary);
#if RUBY_API_VERSION_CODE >= 30300
  OFFSET(class_name, struct RClass_and_rb_classext_t, classext.classpath);
  OFFSET(class_attached, struct RClass_and_rb_classext_t, classext.as.singleton_class.attached_object);
  NUMBER(singleton_flag, RUBY_FL_SINGLETON);
#endif
  puts("},");
  return 0;
}
