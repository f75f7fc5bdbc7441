// Perl keeps a context for each sub, eval, loop and block that it is in, in an array. Sorts, overloading and
// the like each begin another array. A context holds the statement that it was entered from.
#include "collector/runtimes/frame_list/frame_list_runtime.h"
#include "collector/runtimes/frame_list/function_cache.h"
#include "collector/runtimes/frame_list/node_plan.h"
#include "collector/runtimes/perl/layouts.h"
#include "collector/runtimes/perl/sub_reader.h"

namespace ptop {
namespace perl {
namespace {

constexpr std::string_view kLoopSymbol = "Perl_runops_standard";
constexpr uint32_t kKindMask = 15, kSortContext = 0;
constexpr uint64_t kMostBlocksInSort = 8;

// What is kept of each context. The first list has only the running statement, with the first two.
enum Word { kKindAndLine, kFile, kStatement, kReturnAndFlags, kBody, kName, kStart };

// Where a build has its variables. A threaded one has only the first.
struct Variables {
  bool is_threaded() const { return stack == 0; }

  uint64_t interpreter = 0, statement = 0, stack = 0;
};

// A list that starts at a member of the thread's interpreter, or else at a variable.
ListPlan ListFrom(const std::optional<ThreadSlot>& slot, int member, uint64_t variable) {
  if (slot) return {.head_offsets = {slot->offset, member}, .base = kThreadPointer, .head_steps = 2};
  return {.head_offsets = {static_cast<long long>(variable)}, .base = kAddressZero, .head_steps = 1};
}

CopyPlan PlanFor(const Layout& layout, const Variables& variables, const std::optional<ThreadSlot>& slot) {
  CopyPlan plan{{ListFrom(slot, layout.current_statement, variables.statement),
                 ListFrom(slot, layout.current_stack, variables.stack)}};
  plan.lists[0].next_place = kZeroPlace;
  NodePlan running(plan.lists[0], layout.statement_file + 8);
  running.KeepHalves(kKindAndLine, 0, layout.statement_line);
  running.Keep(kFile, layout.statement_file);

  ListPlan& contexts = plan.lists[1];
  const auto size = static_cast<short>(layout.context_size);
  const auto bottom = static_cast<unsigned short>(layout.stack_contexts);
  contexts.next_place = layout.stack_previous;
  contexts.array = {.stride = static_cast<short>(-size),
                    .skipped_kinds = static_cast<unsigned short>(~(
                        1U << layout.sub_context | 1U << layout.format_context | 1U << layout.eval_context)),
                    .first = {bottom, static_cast<unsigned short>(layout.stack_top), size, 0},
                    .end = {bottom, 0, 0, static_cast<short>(-size)}};
  NodePlan node(contexts, layout.context_code + 8);
  const auto context = NodePlan::node();
  const auto caller =
      node.Follow(context[layout.context_statement], layout.statement_line, layout.statement_file);
  const auto code = node.Follow(context[layout.context_code], 0, 0);
  const auto body = node.Follow(code[0], layout.code_start, layout.code_flags);
  node.KeepHalves(kKindAndLine, context[0], caller[layout.statement_line]);
  node.Keep(kFile, caller[layout.statement_file]);
  node.Keep(kStatement, context[layout.context_statement]);
  node.KeepHalves(kReturnAndFlags, context[layout.context_return], body[layout.code_flags]);
  node.Keep(kBody, code[0]);
  node.Keep(kName, body[layout.code_name]);
  node.Keep(kStart, body[layout.code_start]);
  return plan;
}

CopiedStatement StatementIn(const CopiedNode& node, uint64_t address) {
  return {address, node.words[kFile], UpperHalf(node.words[kKindAndLine])};
}

class Interpreter final : public FrameListRuntime {
 public:
  Interpreter(RuntimeHost& host, InterpreterCode code, const Layout& layout, const Variables& variables)
      : FrameListRuntime(host, std::move(code)),
        layout_(layout),
        variables_(variables),
        subs_(memory(), layout, variables.is_threaded()) {}

  StatusOr<bool> Start() override {
    if (memory().Get(variables_.interpreter).value_or(0) == 0) return false;
    if (variables_.is_threaded())
      RETURN_IF_ERROR(FindSlot([this](uint64_t word) { return IsInterpreter(word); }));
    if (variables_.is_threaded() && !slot()) return false;
    Follow(PlanFor(layout_, variables_, slot()));
    return true;
  }
  size_t cached_bytes() const override { return functions_.bytes(); }
  void ForgetCaches() override { functions_.Forget(); }

 private:
  // An interpreter and its current stack point at the same array of values.
  bool IsInterpreter(uint64_t address) {
    const uint64_t values = memory().Get(address + layout_.current_values).value_or(0);
    const uint64_t stack = values != 0 ? memory().Get(address + layout_.current_stack).value_or(0) : 0;
    return stack != 0 && stack != values && memory().Get(stack + layout_.stack_values) == values &&
           subs_.BodyOf(values, layout_.array_type) != 0;
  }

  void NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                  std::vector<ListedFrame>& frames) override;
  const LanguageFunction* FindSub(const CopiedNode& context, uint64_t batch);
  // Code outside any sub, which has only its statement's file to go by.
  const LanguageFunction* FindBareCode(bool is_main, const CopiedStatement& statement, uint64_t batch);

  const Layout& layout_;
  const Variables variables_;
  SubReader subs_;
  FunctionCache<LanguageFunction> functions_;
};

const LanguageFunction* Interpreter::FindSub(const CopiedNode& context, uint64_t batch) {
  const auto& words = context.words;
  const CopiedSub sub{words[kBody], words[kName], words[kStart], UpperHalf(words[kReturnAndFlags])};
  // Not the body, as each closure has its own.
  return functions_.Find({sub.name, sub.start}, batch, [&] { return subs_.Read(sub); });
}

const LanguageFunction* Interpreter::FindBareCode(bool is_main, const CopiedStatement& statement,
                                                  uint64_t batch) {
  return functions_.Find(
      {0, 0, is_main ? 1U : 2U, statement.address, statement.file, statement.line}, batch, [&] {
        return std::optional(LanguageFunction(is_main ? "(main)" : "(eval)", subs_.FileOf(statement), 0));
      });
}

void Interpreter::NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                             std::vector<ListedFrame>& frames) {
  const std::span<const CopiedNode> running = copied.lists[0].nodes,
                                    contexts = copied.lists[kFrameList].nodes;
  if (running.empty()) return;
  CopiedStatement statement = StatementIn(running.front(), running.front().address);
  uint64_t inner_context = 0;
  for (const CopiedNode& context : contexts) {
    const uint32_t flags = LowerHalf(context.words[kKindAndLine]) & 0xff, kind = flags & kKindMask;
    ListedFrame frame{.line = statement.line, .is_entry = LowerHalf(context.words[kReturnAndFlags]) == 0};
    if (kind == layout_.format_context ||
        (kind == layout_.sub_context && (flags & layout_.regex_flags) == 0)) {
      frame.function = FindSub(context, stack.batch());
      // Until its first statement begins, the running one is still the caller's.
      if (frames.empty() && frame.function != nullptr && statement.address == context.words[kStatement])
        frame.line = frame.function->first_line();
    } else if (kind == layout_.eval_context && (flags & layout_.eval_block_flags) == 0) {
      frame.function = FindBareCode(/*is_main=*/false, statement, stack.batch());
    } else if (kind == layout_.block_context && &context == &contexts.back() &&
               copied.lists[kFrameList].ended) {
      frame.function = FindBareCode(/*is_main=*/true, statement, stack.batch());
      frame.is_entry = true;
    } else {
      // A sub that a sort's block ends with has nowhere to return to, and so has passed for its entry.
      const bool has_entry = !frames.empty() && frames.back().is_entry &&
                             inner_context - context.address <= kMostBlocksInSort * layout_.context_size;
      if (kind == kSortContext && !has_entry) frames.push_back({.is_entry = true, .is_hidden = true});
      continue;
    }
    if (frame.function != nullptr && frame.function->file().empty()) frame.line = 0;
    frames.push_back(frame);
    inner_context = context.address;
    statement = StatementIn(context, context.words[kStatement]);
  }
}

StatusOr<std::unique_ptr<Runtime>> MakeInterpreter(RuntimeHost& host, RuntimeImage& image) {
  // In a callback, the first eval starts the loop anew, to catch errors.
  InterpreterCode code{.all = image.code(), .longest_restart = 2};
  Variables variables;
  uint64_t version = 0;
  image.VisitSymbols("P", [&](std::string_view name, ProcessRange range) {
    if (name == kLoopSymbol || name == "Perl_runops_debug") code.loops.push_back(range);
    if (name == "PL_version") version = range.start;
    if (name == "PL_curinterp") variables.interpreter = range.start;
    if (name == "PL_curcop") variables.statement = range.start;
    if (name == "PL_curstackinfo") variables.stack = range.start;
  });
  if (code.loops.empty() || version == 0) return nullptr;
  const int minor = image.Constant<uint8_t>(version);
  for (const Layout& layout : kLayouts) {
    if (layout.minor == minor) return std::make_unique<Interpreter>(host, std::move(code), layout, variables);
  }
  return Failure("ptop knows Perl 5.36, 5.40, 5.42 and 5.44, and this is 5.{}", minor);
}

bool MayHoldInterpreter(std::string_view file_name) {
  return file_name.starts_with("perl") || file_name.starts_with("libperl");
}

}  // namespace
}  // namespace perl

extern const RuntimeKind kPerl{"perl", perl::MayHoldInterpreter, perl::kLoopSymbol, perl::MakeInterpreter};

}  // namespace ptop
