// Prints one Perl's row of layouts.h, from its own headers. To add a version:
//   cc $(perl -MExtUtils::Embed -e ccopts -e ldopts) print_layout.c -o print_layout && ./print_layout
#include <EXTERN.h>
#include <perl.h>

#include "../frame_list/print_layout.h"

int main(void) {
  printf("{");
  NUMBER(minor, PERL_VERSION);
#ifdef USE_ITHREADS
  OFFSET(current_statement, PerlInterpreter, Icurcop);
  OFFSET(current_values, PerlInterpreter, Icurstack);
  OFFSET(current_stack, PerlInterpreter, Icurstackinfo);
#endif
  OFFSET(stack_values, PERL_SI, si_stack);
  OFFSET(stack_contexts, PERL_SI, si_cxstack);
  OFFSET(stack_previous, PERL_SI, si_prev);
  OFFSET(stack_top, PERL_SI, si_cxix);
  NUMBER(context_size, sizeof(PERL_CONTEXT));
  OFFSET(context_statement, PERL_CONTEXT, blk_oldcop);
  OFFSET(context_return, PERL_CONTEXT, blk_sub.retop);
  OFFSET(context_code, PERL_CONTEXT, blk_sub.cv);
  NUMBER(block_context, CXt_BLOCK);
  NUMBER(sub_context, CXt_SUB);
  NUMBER(format_context, CXt_FORMAT);
  NUMBER(eval_context, CXt_EVAL);
  NUMBER(eval_block_flags, CXp_EVALBLOCK | CXp_TRY);
  NUMBER(regex_flags, CXp_SUB_RE_FAKE);
  OFFSET(code_package, XPVCV, xcv_stash);
  OFFSET(code_start, XPVCV, xcv_start_u);
  OFFSET(code_name, XPVCV, xcv_gv_u);
  OFFSET(code_flags, XPVCV, xcv_flags);
  NUMBER(named_flag, CVf_NAMED);
  NUMBER(lexical_flag, CVf_LEXICAL);
  NUMBER(cloned_flag, CVf_CLONED);
  NUMBER(operation_type, offsetof(OP, op_targ) + sizeof(PADOFFSET));
  NUMBER(statement_type, OP_NEXTSTATE);
  OFFSET(statement_line, COP, cop_line);
#ifdef USE_ITHREADS
  OFFSET(statement_file, COP, cop_file);
#else
  OFFSET(statement_file, COP, cop_filegv);
#endif
  NUMBER(glob_type, SVt_PVGV);
  NUMBER(array_type, SVt_PVAV);
  NUMBER(hash_type, SVt_PVHV);
  OFFSET(glob_name, XPVGV, xiv_u.xivu_namehek);
  OFFSET(glob_package, XPVGV, xnv_u.xgv_stash);
  OFFSET(package_name, struct xpvhv_with_aux, xhv_aux.xhv_name_u);
  OFFSET(package_name_count, struct xpvhv_with_aux, xhv_aux.xhv_name_count);
  puts("},");
  return 0;
}
