// PHP links its frames in a list that starts in `executor_globals`. A function may be freed with its request
// or its closure, so all that names it is copied at the sample, and only the texts are read later.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "collector/runtimes/frame_list/frame_list_runtime.h"
#include "collector/runtimes/frame_list/function_cache.h"
#include "collector/runtimes/frame_list/node_plan.h"
#include "collector/runtimes/php/generated_frames.h"
#include "collector/runtimes/php/layouts.h"

namespace ptop {
namespace php {
namespace {

constexpr std::string_view kLoopSymbol = "execute_ex";
constexpr size_t kLongestString = 4096;
constexpr uint32_t kMostInstructions = 1 << 14;

// These are the same in every version, and so are needed to tell which it is.
constexpr int kTableBuckets = 16, kTableCount = 28, kModuleApi = 4;
constexpr int kStringType = 4, kStringHash = 8, kStringLength = 16, kStringText = 24;
constexpr uint8_t kIsString = 6;
enum FunctionType : uint8_t { kNoFunction, kBuiltIn, kWrittenInPhp, kEvaluated = 4 };

// What is kept of each frame.
enum Word { kFlagsAndLine, kTypeAndFlags, kName, kClass, kFile, kFirstAndLastLine, kNameAndFileHash };
// And of the innermost, in a list of its own.
enum LeafWord { kInstructions, kInstructionCount };

CopyPlan PlanFor(const Layout& layout, uint64_t globals) {
  CopyPlan plan{};
  for (ListPlan& list : plan.lists) {
    list = {.head_offsets = {static_cast<long long>(globals + layout.current_frame)},
            .base = kAddressZero,
            .head_steps = 1,
            .next_place = kZeroPlace};
  }
  const auto frame = NodePlan::node();
  NodePlan leaf(plan.lists[0], layout.frame_function + 8);
  const auto code = leaf.Follow(frame[layout.frame_function], layout.function_instruction_count,
                                layout.function_instructions);
  leaf.Keep(kInstructions, code[layout.function_instructions]);
  leaf.Keep(kInstructionCount, code[layout.function_instruction_count]);

  plan.lists[1].next_place = layout.frame_previous;
  NodePlan node(plan.lists[1], layout.frame_previous + 8);
  const auto head = node.Follow(frame[layout.frame_function], 0, layout.function_class);
  const auto source = node.Follow(frame[layout.frame_function], layout.function_file, layout.function_lines);
  const auto instruction =
      node.Follow(frame[layout.frame_instruction], layout.instruction_line, layout.instruction_line);
  const auto name = node.Follow(head[layout.function_name], kStringHash, kStringHash);
  const auto file = node.Follow(source[layout.function_file], kStringHash, kStringHash);
  node.KeepHalves(kFlagsAndLine, frame[layout.frame_flags], instruction[layout.instruction_line]);
  node.Keep(kTypeAndFlags, head[0]);
  node.Keep(kName, head[layout.function_name]);
  node.Keep(kClass, head[layout.function_class]);
  node.Keep(kFile, source[layout.function_file]);
  node.Keep(kFirstAndLastLine, source[layout.function_lines]);
  node.KeepHalves(kNameAndFileHash, name[kStringHash], file[kStringHash]);
  return plan;
}

// The lower half of the hash that PHP keeps in a string.
uint32_t HashOf(std::string_view text) {
  uint32_t hash = 5381;
  for (const char character : text) hash = hash * 33 + static_cast<uint32_t>(character);
  return hash;
}

bool IsBottomOfFiber(const CopiedNode& frame) {
  return static_cast<uint8_t>(frame.words[kTypeAndFlags]) == kBuiltIn && frame.words[kName] == 0;
}

struct Function {
  size_t bytes() const { return function.bytes(); }

  LanguageFunction function;
  std::optional<std::vector<uint32_t>> lines;  // Of each instruction, once it has been innermost.
};

class Engine final : public FrameListRuntime {
 public:
  Engine(RuntimeHost& host, InterpreterCode code, std::optional<FrameShape> loop, uint64_t globals,
         uint64_t modules)
      : FrameListRuntime(host, std::move(code)),
        globals_(globals),
        modules_(modules),
        generated_(memory(), loop) {}

  StatusOr<bool> Start() override;
  Outcome Step(WalkedFrame& frame, const Registers& /*registers*/, const StackDump& dump,
               FrameCursor& caller) override {
    if (!frame.generated || host().arch() != Arch::kX86_64) return Outcome::kNotMine;
    return generated_.Step(frame.cursor, dump, caller);
  }
  size_t cached_bytes() const override { return functions_.bytes() + generated_.bytes(); }
  void ForgetCaches() override {
    functions_.Forget();
    generated_.Forget();
  }

 private:
  bool IsCompiledProgram(const WalkedFrame& frame) override {
    return host().arch() == Arch::kX86_64 && !generated_.IsRegex(frame.cursor.pc);
  }
  // The code that starts a fiber has no unwind data.
  bool IsAtStart(const CopiedLists& copied, const WalkedFrame& outermost) const override {
    const std::span<const CopiedNode> nodes = copied.lists[kFrameList].nodes;
    return outermost.lacks_rule && !outermost.generated && !outermost.interrupted &&
           std::any_of(nodes.begin(), nodes.end(), IsBottomOfFiber);
  }
  void NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                  std::vector<ListedFrame>& frames) override;
  std::optional<Function> ReadFunction(const FunctionKey& key);
  std::optional<std::string> ReadString(uint64_t address, uint32_t copied_hash);
  std::optional<uint32_t> RunningLine(Function& function, const CopiedLists& copied,
                                      const RuntimeStack& stack);

  const uint64_t globals_, modules_;
  const Layout* layout_ = nullptr;
  FunctionCache<Function> functions_;
  GeneratedFrames generated_;
};

// Only from 8.3 does a symbol tell the version, but each loaded module does.
StatusOr<bool> Engine::Start() {
  if (memory().Get<uint32_t>(modules_ + kTableCount).value_or(0) == 0) return false;
  const uint64_t module = memory().Get(memory().Get(modules_ + kTableBuckets).value_or(0)).value_or(0);
  const std::optional<uint32_t> api = memory().Get<uint32_t>(module + kModuleApi);
  if (!api) return false;
  layout_ = std::find_if(std::begin(kLayouts), std::end(kLayouts),
                         [&](const Layout& layout) { return layout.api == *api; });
  if (layout_ == std::end(kLayouts))
    return Failure("ptop knows PHP 8.1, 8.2, 8.4 and 8.5, and this is another, with API {}", *api);
  Follow(PlanFor(*layout_, globals_));
  return true;
}

// The hash proves that it is still the string that was sampled. It is zero if PHP has not needed it yet.
std::optional<std::string> Engine::ReadString(uint64_t address, uint32_t copied_hash) {
  const std::string head = memory().Text(address, kStringText, SIZE_MAX).value_or("");
  std::optional<std::string> text =
      memory().Text(address + kStringText, ValueAt(head, kStringLength), kLongestString);
  if (!text || (copied_hash == 0 && (ValueAt<uint8_t>(head, kStringType) & 15) != kIsString))
    return std::nullopt;
  const uint32_t hash = copied_hash != 0 ? copied_hash : ValueAt<uint32_t>(head, kStringHash);
  if (hash != 0 && hash != HashOf(*text)) return std::nullopt;
  // After a zero byte, an anonymous class's name goes on with its place.
  text->resize(std::strlen(text->c_str()));
  return text;
}

std::optional<Function> Engine::ReadFunction(const FunctionKey& key) {
  const auto [type_and_flags, name_address, owner, file_address, lines, hashes] = key;
  const auto type = static_cast<uint8_t>(type_and_flags);
  std::optional<std::string> name = name_address != 0    ? ReadString(name_address, LowerHalf(hashes))
                                    : type == kEvaluated ? "eval"
                                                         : "{main}";
  std::optional<std::string> file = type == kBuiltIn ? "" : ReadString(file_address, UpperHalf(hashes));
  if (!name || !file || (type != kBuiltIn && type != kWrittenInPhp && type != kEvaluated))
    return std::nullopt;
  if (owner != 0 && name_address != 0) {
    const std::optional<std::string> prefix =
        ReadString(memory().Get(owner + layout_->class_name).value_or(0), 0);
    if (!prefix) return std::nullopt;
    name = *prefix + ((UpperHalf(type_and_flags) & layout_->static_flag) != 0 ? "::" : "->") + *name;
  }
  return Function{LanguageFunction(*std::move(name), *std::move(file), LowerHalf(lines))};
}

// The loop keeps its place in a register, and writes it to the frame only before what may call or throw.
std::optional<uint32_t> Engine::RunningLine(Function& function, const CopiedLists& copied,
                                            const RuntimeStack& stack) {
  constexpr int kR15 = 15, kX28 = 28;
  const std::optional<uint64_t> running = stack.LeafRegister(host().arch() == Arch::kX86_64 ? kR15 : kX28);
  if (!running || &copied != stack.copied() || copied.lists[0].nodes.empty()) return std::nullopt;
  const auto& words = copied.lists[0].nodes.front().words;
  const uint32_t count = LowerHalf(words[kInstructionCount]);
  const uint64_t offset = *running - words[kInstructions], size = layout_->instruction_size;
  if (count > kMostInstructions || offset >= count * size || offset % size != 0) return std::nullopt;
  if (!function.lines) {
    const std::string code = memory().Text(words[kInstructions], count * size, SIZE_MAX).value_or("");
    function.lines.emplace();
    for (size_t at = layout_->instruction_line; at < code.size(); at += size)
      function.lines->push_back(ValueAt<uint32_t>(code, at));
    functions_.Charge(function.lines->size() * sizeof(uint32_t));
  }
  return function.lines->size() == count ? std::optional((*function.lines)[offset / size]) : std::nullopt;
}

void Engine::NameFrames(const CopiedLists& copied, const RuntimeStack& stack,
                        std::vector<ListedFrame>& frames) {
  for (const CopiedNode& node : copied.lists[kFrameList].nodes) {
    const auto& words = node.words;
    const auto type = static_cast<uint8_t>(words[kTypeAndFlags]);
    // PHP's own bookkeeping, as for `yield from`.
    if (type == kNoFunction) continue;
    // Whoever resumed a fiber has another C stack.
    if (IsBottomOfFiber(node)) break;
    FunctionKey key = {type | (words[kTypeAndFlags] & uint64_t{layout_->static_flag} << 32),
                       words[kName],
                       words[kClass],
                       0,
                       0,
                       LowerHalf(words[kNameAndFileHash])};
    if (type != kBuiltIn) std::copy(words + kFile, std::end(words), key.begin() + 3);
    Function* const function = functions_.Find(key, stack.batch(), [&] { return ReadFunction(key); });
    ListedFrame& frame =
        frames.emplace_back(ListedFrame{.function = function ? &function->function : nullptr});
    if (type == kBuiltIn) continue;
    frame.is_entry = (LowerHalf(words[kFlagsAndLine]) & layout_->entry_flag) != 0;
    const auto is_in_function = [&](uint32_t line) {
      return line >= LowerHalf(words[kFirstAndLastLine]) && line <= UpperHalf(words[kFirstAndLastLine]);
    };
    frame.line = UpperHalf(words[kFlagsAndLine]);
    if (function != nullptr && frames.size() == 1)
      frame.line = RunningLine(*function, copied, stack).value_or(frame.line);
    if (!is_in_function(frame.line)) frame.line = 0;
  }
}

StatusOr<std::unique_ptr<Runtime>> MakeEngine(RuntimeHost& host, RuntimeImage& image) {
  ProcessRange loop;
  uint64_t globals = 0, modules = 0;
  image.VisitSymbols("", [&](std::string_view name, ProcessRange range) {
    if (name == kLoopSymbol) loop = range;
    if (name == "executor_globals") globals = range.start;
    if (name == "module_registry") modules = range.start;
  });
  if (loop.size == 0 || modules == 0) return nullptr;
  if (globals == 0) return Failure("ptop does not know PHP's thread-safe (ZTS) builds");
  return std::make_unique<Engine>(host, InterpreterCode{image.code(), {loop, image.ColdPartOf(loop)}},
                                  ShapeAfterPrologue(image.BytesAt(loop.start, 64)), globals, modules);
}

// `php8.2`, `php-fpm8.2`, `php-cgi`, or Apache's `libphp8.2.so`.
bool MayHoldEngine(std::string_view file_name) {
  return file_name.starts_with("php") || file_name.starts_with("libphp");
}

}  // namespace
}  // namespace php

extern const RuntimeKind kPhp{"php", php::MayHoldEngine, php::kLoopSymbol, php::MakeEngine};

}  // namespace ptop
