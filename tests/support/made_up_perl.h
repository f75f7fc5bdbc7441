#pragma once

#include <array>

#include "collector/runtimes/perl/layouts.h"
#include "tests/support/made_up_interpreter.h"

namespace ptop {

extern const RuntimeKind kPerl;

// Line 3 of a.pl has called Page::render from inside a loop, and that is on line 7.
struct MadeUpPerl : MadeUpInterpreter {
  MadeUpPerl(const perl::Layout& layout, bool is_threaded);

  uint64_t glob = 0, stack = 0;

 private:
  uint64_t Value(int type);
  uint64_t Key(std::string_view text);
};

// Its body follows it.
inline uint64_t MadeUpPerl::Value(int type) {
  const uint64_t value = Allocate(16 + 104);
  PutWord(value, value + 16);
  process.Put(value + 12, type);
  return value;
}

inline uint64_t MadeUpPerl::Key(std::string_view text) {
  const uint64_t key = Allocate(10 + text.size());
  process.Put(key + 4, static_cast<uint32_t>(text.size()));
  PutText(key + 8, text);
  return key;
}

inline MadeUpPerl::MadeUpPerl(const perl::Layout& layout, bool is_threaded)
    : MadeUpInterpreter(kPerl, Arch::kX86_64) {
  process.symbols["Perl_runops_standard"] = {0x1000, 0x100};
  Variable("PL_version", layout.minor);
  const uint64_t file_glob = Value(layout.glob_type), file_name = Key("_<a.pl"),
                 package = Value(layout.hash_type);
  PutWord(file_glob + 16 + layout.glob_name, file_name);
  const auto statement = [&](uint32_t line) {
    const uint64_t made = Allocate(64);
    process.Put(made + layout.operation_type, layout.statement_type);
    process.Put(made + layout.statement_line, line);
    PutWord(made + layout.statement_file, is_threaded ? file_name + 10 : file_glob);
    return made;
  };
  glob = Value(layout.glob_type);
  PutWord(package + 16 + layout.package_name, Key("Page"));
  PutWord(glob + 16 + layout.glob_name, Key("render"));
  PutWord(glob + 16 + layout.glob_package, package);
  const uint64_t code = Value(0), contexts = Allocate(3 * layout.context_size),
                 values = Value(layout.array_type);
  PutWord(code + 16 + layout.code_name, glob);
  PutWord(code + 16 + layout.code_start, statement(6));

  const uint64_t sub = contexts + 2 * layout.context_size;
  PutWord(contexts, layout.block_context);
  PutWord(contexts + layout.context_size, layout.sub_context - 1);
  PutWord(sub, layout.sub_context);
  PutWord(sub + layout.context_statement, statement(3));
  PutWord(sub + layout.context_return, 8);
  PutWord(sub + layout.context_code, code);
  stack = Allocate(48);
  PutWord(stack + layout.stack_values, values);
  PutWord(stack + layout.stack_contexts, contexts);
  process.Put(stack + layout.stack_top, 2);

  const uint64_t interpreter = Allocate(256), running = statement(7);
  Variable("PL_curinterp", interpreter);
  if (is_threaded) {
    PutWord(interpreter + layout.current_statement, running);
    PutWord(interpreter + layout.current_values, values);
    PutWord(interpreter + layout.current_stack, stack);
    PutInThreadLocal(interpreter);
  } else {
    Variable("PL_curcop", running);
    Variable("PL_curstackinfo", stack);
  }
}

}  // namespace ptop
