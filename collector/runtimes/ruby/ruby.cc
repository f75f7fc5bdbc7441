// Ruby keeps a fiber's frames in an array at the end of its own stack. Each points at its code, and at an
// environment that tells its kind and its method. Functions written in C have frames too.
#include <algorithm>

#include "collector/runtimes/frame_list/frame_list_runtime.h"
#include "collector/runtimes/frame_list/function_cache.h"
#include "collector/runtimes/frame_list/indirect_calls.h"
#include "collector/runtimes/frame_list/node_plan.h"
#include "collector/runtimes/ruby/layouts.h"
#include "collector/runtimes/ruby/line_table.h"
#include "collector/runtimes/ruby/objects.h"

namespace ptop {
namespace ruby {
namespace {

// An environment's flags.
constexpr uint32_t kKindMask = 0x7fff0001, kMethodKind = 0x11110001, kCFunctionKind = 0x55550001,
                   kDummyKind = 0x79990001, kEntryFlag = 0x20, kNoCodeFlag = 0x80;
// Two words before them is the method, or once the frame has `$~` or `$_`, an object that holds both.
constexpr int kEnvironmentMethod = -16, kHeldMethod = 8;
constexpr uint32_t kInternalTypeMask = 0xf01f, kMethodType = 0x601a, kHolderType = 0x201a;
constexpr uint32_t kMostCodeTypes = 16;

// What is kept of each frame. The first list has only the start of Ruby's stack.
enum Word { kInstruction, kFlagsAndMethodType, kMethodIfHeld, kMethodIdAndPath, kOwner, kBody, kLabel };

CopyPlan PlanFor(const Layout& layout, const ThreadSlot& slot) {
  const auto place = [](int offset) { return static_cast<unsigned short>(offset); };
  CopyPlan plan{};
  plan.lists[0] = {
      .head_offsets = {slot.offset}, .base = kThreadPointer, .head_steps = 1, .next_place = kZeroPlace};
  NodePlan(plan.lists[0], layout.context_stack + 8).Keep(0, layout.context_stack);
  plan.lists[1] = {.head_offsets = {slot.offset},
                   .base = kThreadPointer,
                   .head_steps = 1,
                   .next_place = kZeroPlace,
                   .array = {.stride = static_cast<short>(layout.frame_size),
                             .first = {place(layout.context_frame)},
                             .end = {place(layout.context_stack), place(layout.context_stack_words), 8}}};
  NodePlan node(plan.lists[1], layout.frame_environment + 8);
  const auto frame = NodePlan::node();
  const auto environment = node.Follow(frame[layout.frame_environment], kEnvironmentMethod, 0);
  const auto method = node.Follow(environment[kEnvironmentMethod], 0, layout.method_owner);
  const auto code = node.Follow(frame[layout.frame_code], layout.code_body, layout.code_body);
  const auto body = node.Follow(code[layout.code_body], layout.body_path, layout.body_label);
  node.Keep(kInstruction, frame[layout.frame_instruction]);
  node.KeepHalves(kFlagsAndMethodType, environment[0], method[0]);
  node.Keep(kMethodIfHeld, method[kHeldMethod]);
  node.KeepHalves(kMethodIdAndPath, method[layout.method_id], body[layout.body_path]);
  node.Keep(kOwner, method[layout.method_owner]);
  node.Keep(kBody, code[layout.code_body]);
  node.Keep(kLabel, body[layout.body_label]);
  return plan;
}

struct Function {
  size_t bytes() const { return function.bytes() + body.size(); }

  LanguageFunction function;
  std::string body;                // Empty for a C function, and for code that has gone.
  std::optional<LineTable> lines;  // Read when first needed.
};

class Machine final : public FrameListRuntime {
 public:
  Machine(RuntimeHost& host, ProcessRange code, const Layout& layout, uint64_t object_class)
      : FrameListRuntime(host, {.all = code}),
        layout_(layout),
        object_class_(object_class),
        objects_(memory(), layout) {}

  StatusOr<bool> Start() override;
  void Revisit(RuntimeImage& image) override { code().loops = {image.FunctionAround(address_in_loop_)}; }
  Outcome Step(WalkedFrame& frame, const Registers& registers, const StackDump& dump,
               FrameCursor& caller) override;
  size_t cached_bytes() const override { return functions_.bytes(); }
  void ForgetCaches() override { functions_.Forget(); }

 private:
  // The address of a context's outermost frame. Nothing if it is no context.
  std::optional<uint64_t> OutermostFrame(uint64_t context);
  uint64_t AddressInLoop(uint64_t context);
  bool IsCompiledProgram(const WalkedFrame& /*frame*/) override { return true; }
  bool IsAtStart(const CopiedLists& copied, const WalkedFrame& outermost) const override;
  void NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                  std::vector<ListedFrame>& frames) override;
  std::optional<Function> ReadFunction(const FunctionKey& key);
  uint32_t LineOf(Function& function, uint64_t instruction);

  const Layout& layout_;
  const uint64_t object_class_;  // The variable that points at `Object`.
  Objects objects_;
  IndirectCalls calls_{memory()};
  FunctionCache<Function> functions_;
  uint64_t address_in_loop_ = 0;
};

std::optional<uint64_t> Machine::OutermostFrame(uint64_t context) {
  const std::string head = memory().Text(context, layout_.context_frame + 8, SIZE_MAX).value_or("");
  const uint64_t stack = ValueAt(head, layout_.context_stack),
                 words = ValueAt(head, layout_.context_stack_words);
  const uint64_t end = stack + 8 * words, used = end - ValueAt(head, layout_.context_frame);
  if (words > INT32_MAX || used == 0 || used >= 8 * words || used % layout_.frame_size != 0)
    return std::nullopt;
  return end - layout_.frame_size;
}

// The loop has no exported name, but an instruction is the address of its part of the loop. A fiber's
// outermost frames have no code. Zero if none is found.
uint64_t Machine::AddressInLoop(uint64_t context) {
  constexpr int kMostFrames = 16;
  const uint64_t outermost = OutermostFrame(context).value_or(0);
  for (int frame = 0; frame < kMostFrames; ++frame) {
    uint64_t address = outermost - frame * layout_.frame_size;
    for (const int offset : {layout_.frame_code, layout_.code_body, layout_.body_instructions, 0})
      address = memory().Get(address + offset).value_or(0);
    if (code().all.Contains(address)) return address;
  }
  return 0;
}

StatusOr<bool> Machine::Start() {
  if (memory().Get(object_class_).value_or(0) == 0 || !objects_.FindSymbols(object_class_)) return false;
  RETURN_IF_ERROR(FindSlot([this](uint64_t word) { return OutermostFrame(word).has_value(); }));
  const std::optional<ThreadSlot>& found = slot();
  if (!found) return false;
  address_in_loop_ = AddressInLoop(found->first_state);
  if (address_in_loop_ == 0) return false;
  Follow(PlanFor(layout_, *found));
  return true;
}

// YJIT's code keeps no frame pointer on x86-64. It calls other Ruby code without the C stack, and has only
// saved registers on that, so the first return address is its own.
FrameStepper::Outcome Machine::Step(WalkedFrame& frame, const Registers& /*registers*/, const StackDump& dump,
                                    FrameCursor& caller) {
  constexpr uint64_t kMostSavedBytes = 24 * 8;
  if (!frame.generated || host().arch() != Arch::kX86_64) return Outcome::kNotMine;
  for (uint64_t slot = frame.cursor.sp; slot <= frame.cursor.sp + kMostSavedBytes; slot += 8) {
    if (!dump.HasWord(slot)) return Outcome::kDumpEnded;
    if (!code().all.Contains(dump.WordAt(slot)) || !calls_.OneReturnsTo(dump.WordAt(slot))) continue;
    // With --yjit-perf it does keep one.
    const uint64_t fp = frame.cursor.fp;
    caller = {dump.WordAt(slot), slot + 8, fp + 8 == slot ? dump.Word(fp).value_or(0) : fp};
    return Outcome::kStepped;
  }
  return Outcome::kNotMine;
}

// A thread or a fiber has Ruby's own stack at the root of its C stack, and no dump reaches past that.
bool Machine::IsAtStart(const CopiedLists& copied, const WalkedFrame& outermost) const {
  constexpr uint64_t kLargestFirstFrame = 2048;
  const std::span<const CopiedNode> context = copied.lists[0].nodes;
  return !context.empty() && context.front().words[0] - outermost.cursor.sp < kLargestFirstFrame;
}

std::optional<Function> Machine::ReadFunction(const FunctionKey& key) {
  const auto [body_address, label, id, copied_owner, held_method, path_bits] = key;
  const uint64_t owner =
      held_method != 0 ? memory().Get(held_method + layout_.method_owner).value_or(0) : copied_owner;
  const std::optional<std::string> name = body_address != 0 ? objects_.String(label) : objects_.NameOf(id);
  if (!name) return std::nullopt;
  const std::string prefix = owner != 0 ? objects_.PrefixOf(owner) : "";
  if (body_address == 0) return Function{LanguageFunction(prefix + *name, "", 0)};

  // A body starts with its type, which freeing it overwrites.
  std::string body = memory().Text(body_address, layout_.body_line_index + 8, SIZE_MAX).value_or("");
  const uint64_t path = ValueAt(body, layout_.body_path);
  if (ValueAt(body, layout_.body_label) != label || LowerHalf(path) != path_bits ||
      ValueAt<uint32_t>(body, 0) >= kMostCodeTypes) {
    // A file's own code is freed once it has been loaded, but all such code shares one name.
    if (*name != "<top (required)>") return std::nullopt;
    return Function{LanguageFunction(*name, "", 0)};
  }
  // The path as it was given, or an array of that and the real one.
  std::optional<std::string> file = objects_.String(objects_.Element(path, 0).value_or(path));
  if (!file) return std::nullopt;
  const int32_t line =
      ValueAt<int32_t>(body, layout_.body_first_line) >> (layout_.first_line_is_tagged ? 1 : 0);
  return Function{LanguageFunction(prefix + *name, *std::move(file), std::max(line, 0)), std::move(body)};
}

uint32_t Machine::LineOf(Function& function, uint64_t instruction) {
  if (!function.lines) functions_.Charge(function.lines.emplace(memory(), layout_, function.body).bytes());
  return function.lines->LineBefore(instruction);
}

void Machine::NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                         std::vector<ListedFrame>& frames) {
  for (const CopiedNode& node : copied.lists[kFrameList].nodes) {
    const auto& words = node.words;
    const uint32_t flags = LowerHalf(words[kFlagsAndMethodType]), kind = flags & kKindMask;
    const uint32_t method_type = UpperHalf(words[kFlagsAndMethodType]) & kInternalTypeMask;
    const bool has_code = (flags & kNoCodeFlag) == 0;
    // Ruby's own stack traces leave these out too.
    if (kind == kDummyKind || (!has_code && kind != kCFunctionKind)) continue;
    const bool is_method = kind == kMethodKind || kind == kCFunctionKind;
    const FunctionKey key = {has_code ? words[kBody] : 0,
                             has_code ? words[kLabel] : 0,
                             !has_code && method_type == kMethodType ? LowerHalf(words[kMethodIdAndPath]) : 0,
                             is_method && method_type == kMethodType ? words[kOwner] : 0,
                             is_method && method_type == kHolderType ? words[kMethodIfHeld] : 0,
                             has_code ? UpperHalf(words[kMethodIdAndPath]) : 0};
    Function* const function = functions_.Find(key, stack.batch(), [&] { return ReadFunction(key); });
    const bool wants_line = function != nullptr && has_code && (frames.empty() || stack.wants_all_lines());
    frames.push_back({.function = function != nullptr ? &function->function : nullptr,
                      .line = wants_line ? LineOf(*function, words[kInstruction]) : 0,
                      .is_entry = has_code && (flags & kEntryFlag) != 0});
  }
}

StatusOr<std::unique_ptr<Runtime>> MakeMachine(RuntimeHost& host, RuntimeImage& image) {
  const std::optional<ProcessRange> version = image.Symbol("ruby_api_version"),
                                    object = image.Symbol("rb_cObject");
  if (!version || !object) return nullptr;
  const int major = image.Constant<int32_t>(version->start),
            minor = image.Constant<int32_t>(version->start + 4);
  for (const Layout& layout : kLayouts) {
    if (layout.major == major && layout.minor == minor)
      return std::make_unique<Machine>(host, image.code(), layout, object->start);
  }
  return Failure("ptop knows Ruby 3.1 to 3.4, and this is {}.{}", major, minor);
}

bool MayHoldMachine(std::string_view file_name) {
  return file_name.starts_with("ruby") || file_name.starts_with("libruby");
}

}  // namespace
}  // namespace ruby

extern const RuntimeKind kRuby{"ruby", ruby::MayHoldMachine, "rb_yield", ruby::MakeMachine};

}  // namespace ptop
