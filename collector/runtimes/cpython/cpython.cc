// CPython keeps its frames in a list that is apart from the C stack, and gone by the time that a sample is
// resolved. So the list is copied at the sample, and its code objects are named later.
#include <algorithm>

#include "collector/runtimes/cpython/code_objects.h"
#include "collector/runtimes/cpython/layouts.h"
#include "collector/runtimes/cpython/placement.h"
#include "collector/runtimes/cpython/thread_states.h"
#include "collector/runtimes/runtime.h"

namespace ptop {
namespace cpython {
namespace {

constexpr std::string_view kLoopSymbol = "_PyEval_EvalFrameDefault";

// What is kept of each frame. The last four are its code's CodeIdentity.
enum FrameWord {
  kCodeWord,
  kInstructionWord,
  kEntryMarkWord,
  kFirstLineWord,
  kFileWord,
  kNameWord,
  kLinesWord
};
enum PlanList { kFrameList, kCFrameList };
constexpr uint64_t kWithoutTags = ~uint64_t{7};
// From 3.12, an owner from this one on marks a frame that only stands for an entry from C.
constexpr uint8_t kOwnedByInterpreter = 3;

// `slot` leads from the base to the thread's state.
CopyPlan PlanFor(const Layout& layout, int64_t slot) {
  const auto place = [](int offset) { return static_cast<unsigned short>(offset & ~7); };
  const int code_start = place(layout.code_first_line);
  const auto in_code = [&](int offset) { return place(kBlockBytes + offset - code_start); };
  CopyPlan plan{};
  ListPlan& frames = plan.lists[kFrameList];
  frames = {
      .head_offsets = {slot, layout.thread_frame},
      .base = kThreadPointer,
      .head_steps = 2,
      .blocks = {{.size = place(std::max(layout.frame_instruction, layout.frame_entry_mark) + 8)},
                 {kWithoutTags, code_start, place(layout.frame_code),
                  place(layout.code_lines + 8 - code_start)}},
      .next_place = place(layout.frame_previous),
      .word_places = {place(layout.frame_code), place(layout.frame_instruction),
                      place(layout.frame_entry_mark), in_code(layout.code_first_line),
                      in_code(layout.code_file), in_code(layout.code_name), in_code(layout.code_lines)}};
  if (layout.thread_frame == 0) {
    frames.head_offsets[1] = layout.thread_cframe;
    frames.head_offsets[frames.head_steps++] = layout.cframe_frame;
  }
  if (layout.minor == 10 || layout.minor == 11) {
    plan.lists[kCFrameList] = {.head_offsets = {slot, layout.thread_cframe},
                               .base = kThreadPointer,
                               .head_steps = 2,
                               .blocks = {{.size = place(layout.cframe_previous + 8)}},
                               .next_place = place(layout.cframe_previous)};
  }
  return plan;
}

struct ImageFacts {
  // With profile-guided optimisation, nearly all of the loop may be in its cold part.
  ProcessRange code, loop, cold_loop;
  uint64_t runtime_state = 0;
};

class Interpreter final : public Runtime {
 public:
  Interpreter(RuntimeHost& host, const Layout& layout, const ImageFacts& image)
      : host_(host),
        layout_(layout),
        image_(image),
        threads_(host.memory(), layout_, image.runtime_state),
        codes_(host.memory(), layout_) {}

  StatusOr<bool> Start() override {
    const std::optional<int64_t> slot = threads_.FindSlot();
    if (!slot) return false;
    slot_ = *slot;
    late_plan_ = PlanFor(layout_, slot_);
    // On ARM the first copy is of the thread pointer alone, to learn how it relates to the thread.
    knows_thread_pointer_ = host_.arch() == Arch::kX86_64;
    host_.CopyAtEachSample(knows_thread_pointer_ ? late_plan_ : CopyPlan{});
    return true;
  }

  Outcome Step(WalkedFrame& frame, const Registers& registers, const StackDump& dump,
               FrameCursor& caller) override;
  void Expand(RuntimeStack& stack) override;
  size_t cached_bytes() const override { return codes_.bytes(); }
  void ForgetCaches() override { codes_.Forget(); }

 private:
  // The Python frames that one entry from C has run, as indexes in the copied list.
  struct Entry {
    size_t first, end;
  };

  const CopiedLists* CopiedAtSample(const RuntimeStack& stack);
  void FindEntries(const CopiedLists& copied);
  // Returns whether the two stacks agree.
  bool FindPlaces(const RuntimeStack& stack, const CopiedLists& copied);
  bool PlaceFrame(RuntimeStack& stack, size_t place, const CopiedNode& frame, bool is_innermost);

  RuntimeHost& host_;
  const Layout layout_;
  const ImageFacts image_;
  ThreadStates threads_;
  CodeObjects codes_;
  int64_t slot_ = 0;
  CopyPlan late_plan_{};
  bool knows_thread_pointer_ = false;
  std::optional<bool> has_bare_trampolines_;
  // For one sample.
  std::vector<size_t> loops_, places_;
  std::vector<Entry> entries_;
  std::vector<uint64_t> anchors_;
};

// The only generated code is the trampoline that `python -X perf` gives each function. Up to some 3.13, on
// x86-64 it keeps no frame pointer: it is `sub $8,%rsp; call *%rcx; add $8,%rsp; ret`.
FrameStepper::Outcome Interpreter::Step(WalkedFrame& frame, const Registers& /*registers*/,
                                        const StackDump& dump, FrameCursor& caller) {
  if (!frame.generated || layout_.minor < 12 || host_.arch() != Arch::kX86_64) return Outcome::kNotMine;
  constexpr uint64_t kAlignment = 16, kReturn = 10;
  const uint64_t offset = frame.cursor.pc % kAlignment;
  constexpr std::string_view kTrampoline("\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3");
  if (!has_bare_trampolines_) {
    const std::optional<std::string> code =
        host_.memory().Text(frame.cursor.pc - offset, kTrampoline.size(), SIZE_MAX);
    if (code && !code->empty()) has_bare_trampolines_ = code == kTrampoline;
  }
  if (!has_bare_trampolines_.value_or(false)) return Outcome::kNotMine;
  const uint64_t slot = frame.cursor.sp + (offset == 0 || offset == kReturn ? 0 : 8);
  if (!dump.HasWord(slot)) return Outcome::kDumpEnded;
  caller = {dump.WordAt(slot), slot + 8, frame.cursor.fp};
  return Outcome::kStepped;
}

const CopiedLists* Interpreter::CopiedAtSample(const RuntimeStack& stack) {
  const CopiedLists* const copied = stack.copied();
  if (copied == nullptr || knows_thread_pointer_) return copied;
  if (const std::optional<int64_t> distance = threads_.DistanceToPthread(copied->thread_pointer))
    knows_thread_pointer_ = host_.CopyAtEachSample(PlanFor(layout_, slot_ - *distance));
  return nullptr;
}

void Interpreter::FindEntries(const CopiedLists& copied) {
  const std::span<const CopiedNode> frames = copied.lists[kFrameList].nodes;
  entries_.clear();
  anchors_.clear();
  size_t first = 0;
  for (size_t index = 0; index < frames.size(); ++index) {
    const auto mark =
        static_cast<uint8_t>(frames[index].words[kEntryMarkWord] >> 8 * (layout_.frame_entry_mark & 7));
    const bool only_marks = layout_.minor >= 12 && mark >= kOwnedByInterpreter;
    if (!only_marks && layout_.minor > 10 && !(layout_.minor == 11 && mark != 0)) continue;
    entries_.push_back({std::exchange(first, index + 1), only_marks ? index : index + 1});
    if (only_marks) anchors_.push_back(frames[index].address);
  }
  if (first < frames.size()) entries_.push_back({first, frames.size()});
  // The last cframe is not on the stack. The first may belong to an entry whose frame is not linked in yet.
  const CopiedLists::List& cframes = copied.lists[kCFrameList];
  if (!cframes.ended || cframes.nodes.size() <= entries_.size()) return;
  for (const CopiedNode& cframe : cframes.nodes.last(entries_.size() + 1).first(entries_.size()))
    anchors_.push_back(cframe.address);
}

bool Interpreter::FindPlaces(const RuntimeStack& stack, const CopiedLists& copied) {
  if (anchors_.size() == entries_.size() &&
      PlaceByAnchors(stack.frames(), stack.is_whole(), anchors_, places_))
    return places_.empty() ? loops_.empty() : loops_.empty() || places_.front() == loops_.front();
  PlaceByCounting(loops_, stack.frames().size(), stack.is_whole() && copied.lists[kFrameList].ended,
                  entries_.size(), places_);
  return anchors_.empty() && loops_.size() == entries_.size();
}

// Returns whether it put anything in.
bool Interpreter::PlaceFrame(RuntimeStack& stack, size_t place, const CopiedNode& frame, bool is_innermost) {
  const auto& words = frame.words;
  Code* const code = codes_.Find(
      words[kCodeWord] & kWithoutTags,
      {words[kFirstLineWord], words[kFileWord], words[kNameWord], words[kLinesWord]}, stack.batch());
  if (code == nullptr) {
    stack.PlaceUnknown(place);
  } else if (!code->is_shim()) {
    stack.Place(place, code->function,
                is_innermost || stack.wants_all_lines() ? codes_.LineOf(*code, words[kInstructionWord]) : 0);
  }
  return code == nullptr || !code->is_shim();
}

void Interpreter::Expand(RuntimeStack& stack) {
  const std::span<const WalkedFrame> frames = stack.frames();
  loops_.clear();
  for (size_t frame = 0; frame < frames.size(); ++frame) {
    const uint64_t address = frames[frame].LookupAddress();
    if (image_.code.Contains(address)) stack.MarkOwn(frame);
    if (image_.loop.Contains(address) || image_.cold_loop.Contains(address)) loops_.push_back(frame);
  }
  const CopiedLists* copied = CopiedAtSample(stack);
  const bool is_late = copied == nullptr;
  if (is_late) {
    if (loops_.empty() && stack.is_whole()) return;
    const uint64_t pthread = host_.copies_at_each_sample() ? 0 : threads_.PthreadOf(host_.inner_tid());
    copied = pthread != 0 ? host_.CopyNow(late_plan_, pthread) : nullptr;
    if (copied != nullptr && !copied->lists[kFrameList].ended &&
        copied->lists[kFrameList].nodes.size() < kCopiedNodes)
      copied = nullptr;
  }
  if (copied == nullptr) {
    if (!loops_.empty()) stack.PlaceUnknown(loops_.back());
    return;
  }
  FindEntries(*copied);
  if (!FindPlaces(stack, *copied) && is_late && !loops_.empty()) {
    // The thread had moved on, so the native frames below may not be these functions' callees.
    std::fill(places_.begin(), places_.end(), stack.is_whole() ? loops_.back() : frames.size());
    for (size_t frame = 0; !places_.empty() && frame < places_.front(); ++frame) stack.Drop(frame);
  }
  bool has_placed = false;
  for (size_t entry = 0; entry < entries_.size(); ++entry) {
    for (size_t index = entries_[entry].first; index < entries_[entry].end; ++index)
      has_placed |= PlaceFrame(stack, places_[entry], copied->lists[kFrameList].nodes[index], !has_placed);
  }
  for (size_t frame = 1; has_placed && frame < frames.size(); ++frame) {
    if (frames[frame].generated && std::binary_search(loops_.begin(), loops_.end(), frame - 1))
      stack.Drop(frame);
  }
  if (has_placed && !copied->lists[kFrameList].ended) stack.MarkCut();
}

StatusOr<std::unique_ptr<Runtime>> MakeInterpreter(RuntimeHost& host, RuntimeImage& image) {
  ImageFacts facts{.code = image.code()};
  int minor = 0;
  uint64_t version = 0;
  bool free_threaded = false;
  // Before 3.11 nothing states the version, but each added functions.
  image.VisitSymbols("", [&](std::string_view name, ProcessRange range) {
    if (name == "_PyRuntime") facts.runtime_state = range.start;
    if (name == kLoopSymbol) facts.loop = range;
    if (name == "Py_Version") version = range.start;
    if (name == "PyCMethod_New") minor = std::max(minor, 9);
    if (name == "PyAIter_Check") minor = 10;
    free_threaded |= name == "_Py_DecRefShared";
  });
  if (facts.loop.size == 0) return nullptr;
  facts.cold_loop = image.ColdPartOf(facts.loop);
  if (version != 0) minor = image.Constant<uint32_t>(version) >> 16 & 0xff;
  const Layout* const known = LayoutOf(minor, free_threaded);
  if (known == nullptr || facts.runtime_state == 0)
    return Failure("ptop knows CPython 3.9 to 3.14, and this is {}",
                   minor == 0 ? "older" : fmt::format("3.{}", minor));
  Layout layout = *known;
  for (int* const offset : {&layout.first_interpreter, &layout.next_interpreter, &layout.first_thread,
                            &layout.next_thread, &layout.thread_id, &layout.thread_frame}) {
    if (*offset < 0) *offset = image.Constant<uint16_t>(facts.runtime_state - *offset);
  }
  return std::make_unique<Interpreter>(host, layout, facts);
}

// `python3.11` or `libpython3.11.so.1.0`, but not an extension such as `_ssl.cpython-311.so`.
bool MayHoldInterpreter(std::string_view file_name) {
  return file_name.starts_with("python") || file_name.starts_with("libpython");
}

}  // namespace
}  // namespace cpython

extern const RuntimeKind kCPython{"python", cpython::MayHoldInterpreter, cpython::kLoopSymbol,
                                  cpython::MakeInterpreter};

}  // namespace ptop
