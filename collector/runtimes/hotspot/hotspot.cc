// Java and the other languages of the HotSpot JVM. Frames come from the stack dump; only what seldom changes,
// code and methods, is read from the process.
#include "collector/runtimes/hotspot/hotspot.h"

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "collector/runtimes/hotspot/frame_reader.h"
#include "collector/runtimes/hotspot/java_code.h"
#include "collector/runtimes/hotspot/vm_layout.h"

namespace ptop {
namespace hotspot {
namespace {

class HotSpot final : public Runtime {
 public:
  HotSpot(ProcessMemory& memory, Arch arch, TableSymbols symbols, ProcessRange libjvm,
          std::function<SampleTimes()> clock)
      : memory_(memory),
        arch_(arch),
        symbols_(std::move(symbols)),
        libjvm_(libjvm),
        clock_(std::move(clock)) {}

  StatusOr<bool> Start() override {
    // The call stub is made after the tables are filled in and the code cache is set up.
    if (call_stub_return_.offset == 0 || call_stub_return_.width != sizeof(uint64_t))
      call_stub_return_ = VmStructs(memory_, symbols_).FieldNamed(kCallStubReturnField);
    if (call_stub_return_.Read(memory_) == 0) return false;
    StatusOr<VmLayout> layout = VmLayout::Of(VmStructs(memory_, symbols_), memory_);
    // A process that ended meanwhile is not of an unknown kind.
    if (!layout.ok() && call_stub_return_.Read(memory_) == 0) return false;
    ASSIGN_OR_RETURN(layout_, std::move(layout));
    ForgetCaches();
    return true;
  }

  Outcome Step(WalkedFrame& frame, const Registers& registers, const StackDump& dump,
               FrameCursor& caller) override {
    if (!code_->Contains(frame.cursor.pc)) return Outcome::kNotMine;
    if (stepped_.empty()) code_->BeginSample(clock_());
    FrameReader reader(*code_, dump, layout_.call_stub_return, libjvm_);
    const FrameReading reading =
        frame.interrupted ? reader.ReadLeaf(frame.cursor, registers) : reader.ReadCaller(frame.cursor);
    stepped_.push_back({frame.cursor.pc, reading.is_own, reading.scope});
    caller = reading.caller;
    return reading.outcome;
  }

  void Rewind() override { stepped_.clear(); }

  void Expand(RuntimeStack& stack) override {
    if (stepped_.empty()) code_->BeginSample(clock_());
    const std::span<const WalkedFrame> frames = stack.frames();
    auto stepped = stepped_.begin();
    for (size_t index = 0; index < frames.size(); ++index) {
      const WalkedFrame& frame = frames[index];
      if (stepped != stepped_.end() && stepped->pc == frame.cursor.pc) {
        if (stepped->is_own) {
          stack.MarkOwn(index);
        } else {
          PlaceScope(stack, index, stepped->scope);
        }
        ++stepped;
      } else if (libjvm_.Contains(frame.cursor.pc)) {
        stack.MarkOwn(index);
      } else if (code_->Contains(frame.cursor.pc)) {
        PlaceByAddress(stack, index, frame);
      }
    }
    stepped_.clear();
    if (cached_bytes() > kMostCacheBytes) ForgetCaches();
  }

  size_t cached_bytes() const override { return code_ ? code_->bytes() : 0; }
  void ForgetCaches() override {
    stepped_.clear();
    stub_names_.clear();
    code_ = std::make_unique<JavaCode>(memory_, layout_, arch_);
  }

 private:
  struct SteppedFrame {
    uint64_t pc;
    bool is_own;
    Scope scope;
  };

  static void PlaceScope(RuntimeStack& stack, size_t index, const Scope& innermost) {
    if (innermost.method == nullptr) return stack.PlaceUnknown(index);
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer)
      stack.Place(index, scope->method->function, scope->line);
  }

  // Without the stack there is no telling which method the interpreter or a stub works for.
  void PlaceByAddress(RuntimeStack& stack, size_t index, const WalkedFrame& frame) {
    const uint64_t pc = frame.cursor.pc;
    const Blob* const blob = code_->BlobAt(pc);
    if (blob == nullptr) return stack.PlaceUnknown(index);
    if (blob->kind != Blob::Kind::kMethod) {
      const auto name = stub_names_.try_emplace(blob, "[JVM: " + blob->name + "]", "", 0).first;
      return stack.Place(index, name->second, 0);
    }
    if (frame.interrupted) return PlaceScope(stack, index, code_->StoppedAt(*blob, pc).scope);
    const std::optional<ReturnSite> site = code_->ReturnSiteAt(pc);
    PlaceScope(stack, index, site ? site->scope : Scope());
  }

  ProcessMemory& memory_;
  const Arch arch_;
  const TableSymbols symbols_;
  const ProcessRange libjvm_;
  const std::function<SampleTimes()> clock_;
  Field call_stub_return_;
  VmLayout layout_;
  std::unique_ptr<JavaCode> code_;
  std::vector<SteppedFrame> stepped_;  // Of the sample in hand.
  absl::node_hash_map<const Blob*, LanguageFunction> stub_names_;
};

StatusOr<std::unique_ptr<Runtime>> MakeFromImage(RuntimeHost& host, RuntimeImage& image) {
  TableSymbols symbols;
  image.VisitSymbols(kTablePrefix, [&](std::string_view name, ProcessRange range) {
    symbols[std::string(name.substr(kTablePrefix.size()))] = range.start;
  });
  if (!symbols.contains("Structs"))
    return Failure("its JVM is not HotSpot; for names, have it write a perf map");
  return MakeRuntime(host.memory(), host.arch(), std::move(symbols), image.code(), [&host] {
    const uint64_t age = host.sample_age(), now = NowNanos(CLOCK_MONOTONIC);
    return SampleTimes{now - std::min(now, age), now};
  });
}

}  // namespace

std::unique_ptr<Runtime> MakeRuntime(ProcessMemory& memory, Arch arch, TableSymbols symbols,
                                     ProcessRange libjvm, std::function<SampleTimes()> clock) {
  return std::make_unique<HotSpot>(memory, arch, std::move(symbols), libjvm, std::move(clock));
}

}  // namespace hotspot

extern const RuntimeKind kHotSpot = {
    .language = "java",
    .may_be_in = [](std::string_view file_name) { return file_name == "libjvm.so"; },
    .telltale_symbol = "",
    .make = hotspot::MakeFromImage};

}  // namespace ptop
