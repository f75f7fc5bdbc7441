// V8, as Node embeds it. Its frames keep frame pointers, so the ordinary walk finds them.
#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "collector/runtimes/runtime.h"
#include "collector/runtimes/v8/code_objects.h"
#include "collector/runtimes/v8/frame_namer.h"
#include "collector/runtimes/v8/frame_slots.h"
#include "collector/runtimes/v8/functions.h"
#include "collector/runtimes/v8/heap.h"
#include "collector/runtimes/v8/layout.h"

namespace ptop {
namespace v8 {
namespace {

constexpr uint64_t kBuiltinBlockBytes = 64 << 10;
constexpr size_t kMostBuiltinBlocks = 4096;

constexpr std::string_view kInterpreterSymbol = "Builtins_InterpreterEntryTrampoline";

template <size_t kCount>
bool StartsWithAny(std::string_view symbol, const std::array<std::string_view, kCount>& prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [symbol](std::string_view prefix) { return symbol.starts_with(prefix); });
}

bool IsEngineSymbol(std::string_view symbol) {
  constexpr std::array<std::string_view, 9> kPrefixes = {
      "_ZN2v8",    "_ZNK2v8",       "_ZZN2v8",
      "_ZThn",     "_ZN4heap4base", "_ZNK4heap4base",
      "_ZN5cppgc", "_ZN7unibrow",   "PushAllRegistersAndIterateStack"};
  return StartsWithAny(symbol, kPrefixes) &&
         (!symbol.starts_with("_ZThn") || symbol.find("_N2v8") != std::string_view::npos);
}

// Standard library templates, and nameless functions of a stripped file, count as V8's own exactly if their
// caller does.
bool IsCallersSymbol(std::string_view symbol) {
  return symbol.empty() || StartsWithAny(symbol, std::array<std::string_view, 3>{"_ZNSt", "_ZNKSt", "_ZSt"});
}

class Engine final : public Runtime {
 public:
  Engine(RuntimeHost& host, Layout layout, std::string_view file)
      : host_(host), heap_(host.memory(), std::move(layout)), file_(file) {}

  StatusOr<bool> Start() override {
    host_.CopyAtEachSample(PlanToCopyFrames(heap_.layout()));
    return true;
  }

  Outcome Step(WalkedFrame& frame, const Registers& registers, const StackDump& dump,
               FrameCursor& caller) override {
    if (frame.interrupted) {
      const unsigned closure = host_.arch() == Arch::kAarch64 ? 1 : 5;  // x1 or rdi.
      interrupted_ = {frame.cursor.sp,
                      {registers.Get(ArchitectureOf(host_.arch()).link_register).value_or(0),
                       registers.Get(closure).value_or(0)}};
    }
    const std::optional<FrameCursor> rebuilt = CallerRebuiltByDeoptimization(frame.cursor.fp, dump);
    if (!rebuilt) return Outcome::kNotMine;
    caller = *rebuilt;
    return Outcome::kStepped;
  }

  bool KeepsFramePointer(uint64_t address) const override {
    return builtin_blocks_.contains(address / kBuiltinBlockBytes);
  }

  void Expand(RuntimeStack& stack) override {
    caches_->functions.BeginBatch(stack.batch());
    caches_->code.BeginBatch(stack.batch());
    FrameNamer namer(heap_, caches_->functions, caches_->code, host_.arch(), stack);
    FrameSlotReader reader(heap_.layout(), stack);
    const std::span<const WalkedFrame> frames = stack.frames();
    size_t undecided = 0;  // Frames just before this one that are own if it is.
    for (size_t index = 0; index < frames.size(); ++index) {
      const WalkedFrame& frame = frames[index];
      FrameSlots slots = reader.Of(frame);
      const std::string_view symbol = stack.SymbolOf(index);
      bool is_own = IsEngineSymbol(symbol);
      if (frame.generated || symbol.starts_with("Builtins_") ||
          (symbol.empty() && frame.lacks_rule && IsInOwnFile(stack, frame))) {
        if (!frame.generated && builtin_blocks_.size() < kMostBuiltinBlocks)
          builtin_blocks_.insert(frame.LookupAddress() / kBuiltinBlockBytes);
        // The walk has stepped out of a leaf with no frame, so the slots are the next one's.
        if (index + 1 < frames.size() && frame.cursor.fp != 0 &&
            frames[index + 1].cursor.fp == frame.cursor.fp)
          slots = {};
        is_own = NameFrame(namer, reader, stack, index, slots);
      } else if (IsCallersSymbol(symbol) && IsInOwnFile(stack, frame)) {
        ++undecided;
        continue;
      }
      for (size_t own = index - undecided; is_own && own <= index; ++own) stack.MarkOwn(own);
      undecided = 0;
    }
    interrupted_ = {};
  }

  size_t cached_bytes() const override { return caches_->functions.bytes() + caches_->code.bytes(); }
  void ForgetCaches() override { caches_ = MakeCaches(); }

 private:
  struct Caches {
    Caches(Heap& heap, Arch arch) : functions(heap), code(heap, functions, arch) {}
    Functions functions;
    CodeObjects code;
  };
  struct Interrupted {
    uint64_t sp = 0;
    LeafRegisters registers;
  };

  std::unique_ptr<Caches> MakeCaches() { return std::make_unique<Caches>(heap_, host_.arch()); }
  // V8 may map its builtins a second time, near its generated code.
  bool IsInOwnFile(const RuntimeStack& stack, const WalkedFrame& frame) const {
    return stack.FileOfCodeAt(frame.LookupAddress()) == file_;
  }

  bool NameFrame(FrameNamer& namer, FrameSlotReader& reader, RuntimeStack& stack, size_t index,
                 FrameSlots slots) const {
    const WalkedFrame& frame = stack.frames()[index];
    if (!frame.interrupted && !frame.generated && slots.context == 0) {
      // The dump ended before its slots.
      const std::string_view symbol = stack.SymbolOf(index);
      if (symbol.empty() || symbol.starts_with("Builtins_InterpreterEnt")) stack.PlaceUnknown(index);
      return true;
    }
    const bool has_registers = frame.interrupted && frame.cursor.sp == interrupted_.sp;
    if (!namer.Name(index, slots, has_registers ? interrupted_.registers : LeafRegisters())) return false;
    // With only the leaf, the function that a builtin works for is further out in the copy.
    while (stack.frames().size() == 1 && !namer.has_placed() && slots.return_address != 0) {
      const uint64_t return_address = slots.return_address;
      slots = reader.Next().value_or(FrameSlots());
      if (slots.IsOfEntry()) break;
      namer.NameCaller(slots, return_address);
    }
    return true;
  }

  RuntimeHost& host_;
  Heap heap_;
  const std::string file_;
  // Where builtins have been met. V8 maps them again beside each heap, so their file's range does not tell.
  absl::flat_hash_set<uint64_t> builtin_blocks_;
  std::unique_ptr<Caches> caches_ = MakeCaches();
  Interrupted interrupted_;
};

StatusOr<std::unique_ptr<Runtime>> MakeEngine(RuntimeHost& host, RuntimeImage& image) {
  ASSIGN_OR_RETURN(std::optional<Layout> layout, ReadLayout(image));
  if (!layout) return std::unique_ptr<Runtime>();
  return std::make_unique<Engine>(host, *std::move(layout), image.path());
}

// `node`, `nodejs`, `node-22` or `libnode.so.108`.
bool MayHoldEngine(std::string_view file_name) {
  return file_name.starts_with("libnode.") ||
         (file_name.starts_with("node") && !file_name.ends_with(".node"));
}

}  // namespace
}  // namespace v8

extern const RuntimeKind kV8{"javascript", v8::MayHoldEngine, v8::kInterpreterSymbol, v8::MakeEngine};

}  // namespace ptop
