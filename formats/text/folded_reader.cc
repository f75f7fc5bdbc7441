#include "formats/text/folded_reader.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/lines.h"
#include "base/text.h"
#include "formats/pprof.h"
#include "formats/sample_weight.h"
#include "formats/text/skipped_lines.h"
#include "hists/stacks/stack_store.h"

namespace ptop {
namespace {

struct FoldedLine {
  std::string_view stack;
  double count = 0;
};

// The stack may be empty, as py-spy's is for a thread with no Python frame.
std::optional<FoldedLine> ParseFoldedLine(std::string_view trimmed) {
  const size_t number_at = trimmed.find_last_of(" \t") + 1;
  const std::string_view number = trimmed.substr(number_at);
  FoldedLine line{Trim(trimmed.substr(0, number_at))};
  if (number.empty() || !absl::ascii_isdigit(number[0]) ||
      number.find_first_not_of("0123456789.eE+-") != number.npos ||
      !absl::SimpleAtod({number.data(), number.size()}, &line.count))
    return std::nullopt;
  return line;
}

// A stack can start with the mark too, as Ruby's `#<Class:Cart>;total 3` does.
bool IsFoldedComment(std::string_view trimmed) {
  if (!trimmed.starts_with('#')) return trimmed.empty();
  return trimmed.starts_with("# ") || trimmed.find(';') == trimmed.npos || !ParseFoldedLine(trimmed);
}

class FoldedReader {
 public:
  StatusOr<ProfileFile> Read(std::string_view text) && {
    TextLines lines(text);
    while (const std::optional<std::string_view> line = lines.Next()) {
      const std::string_view trimmed = Trim(*line);
      if (IsFoldedComment(trimmed)) continue;
      const std::optional<FoldedLine> parsed = ParseFoldedLine(trimmed);
      if (!parsed) {
        skipped_.Add(lines.number(), trimmed);
        continue;
      }
      RETURN_IF_ERROR(Add(*parsed));
    }
    if (lines_ == 0) return Failure("it has no stacks");
    if (lines_ > 1 && lines_with_two_counts_ == lines_) {
      return Failure(
          "it has two counts on each line, as difffolded.pl writes; give ptop diff the two files that it was "
          "made from");
    }
    ProfileFile file{.format = ProfileFile::Format::kFolded};
    RETURN_IF_ERROR(skipped_.Report(lines_, "a stack and its count", file.notes));
    RETURN_IF_ERROR(Finish(file));
    return file;
  }

 private:
  Status Add(const FoldedLine& line) {
    ++lines_;
    const std::optional<FoldedLine> inner = ParseFoldedLine(line.stack);
    if (inner && !inner->stack.empty()) ++lines_with_two_counts_;
    if (line.count == 0) return OkStatus();
    has_fractions_ |= line.count != std::floor(line.count);
    frame_count_ += std::count(line.stack.begin(), line.stack.end(), ';') + 1;
    if (frame_count_ > kMaxPprofFrames)
      return Failure("it has more than the limit of {} frames; profile a shorter time", kMaxPprofFrames);
    const std::vector<std::string_view> texts = Split(line.stack, ';');
    frames_.clear();
    for (auto text = texts.rbegin(); text != texts.rend(); ++text) frames_.push_back(FrameOf(Trim(*text)));
    if (frames_.empty()) frames_.push_back(kUnknownFrame);
    const StringId command = names_->FunctionOf(frames_.back()).symbol;
    const Context context{
        .comm = command, .process = command, .level = names_->FunctionOf(frames_.front()).level};
    stacks_.Add(names_->Intern(context), frames_, Weight{1, line.count});
    return OkStatus();
  }

  FrameId FrameOf(std::string_view text) {
    const auto [known, is_new] = known_frames_.try_emplace(text);
    if (!is_new) return known->second;
    if (text.empty() || text == "[unknown]") return known->second = kUnknownFrame;
    if (text == "[truncated]") return known->second = kTruncatedFrame;
    if (text == "[pruned]") return known->second = kPrunedFrame;
    Function function;
    // FlameGraph's marks: kernel, inlined, JIT and waker; and async-profiler's for Java's lower tiers.
    const std::string_view mark = text.substr(text.size() - std::min<size_t>(text.size() - 1, 4));
    if (mark == "_[k]") function.level = Level::kKernel;
    function.inlined = mark == "_[i]";
    for (const std::string_view known_mark : {"_[k]", "_[i]", "_[j]", "_[w]", "_[0]", "_[1]"}) {
      if (mark == known_mark) text.remove_suffix(mark.size());
    }
    function.symbol = names_->Intern(text.substr(0, kMaxNameBytes));
    return known->second = names_->Intern(Frame{.function = names_->Intern(function)});
  }

  Status Finish(ProfileFile& file) {
    const double scale = has_fractions_ ? 1000 : 1;
    if (stacks_.whole().pending.period * scale >= 0x1p63)
      return Failure("its counts add up to more than 63 bits hold");
    std::vector<uint64_t> periods;
    for (const StackStore::Stack& stack : stacks_.stacks())
      periods.push_back(std::max<uint64_t>(WholeCount(stack.tally.pending.period * scale), 1));
    // Fractions are not counts, so the lightest stack may well be one sample.
    uint64_t each = GuessSampleWeight(periods);
    if (has_fractions_) each = std::max(each, *std::min_element(periods.begin(), periods.end()));
    file.profile.names = names_;
    Profile::Event& event = file.profile.events.emplace_back();
    event.description = {
        .name = "folded", .has_stacks = true, .foreign_unit = has_fractions_ ? "thousandths" : ""};
    for (size_t i = 0; i < periods.size(); ++i) {
      const StackStore::Stack& stack = stacks_.stacks()[i];
      const std::span<const FrameId> frames = stacks_.FramesOf(stack);
      const uint64_t samples = std::max<uint64_t>((periods[i] + each / 2) / each, 1);
      event.stacks.push_back(
          {stack.context, static_cast<uint32_t>(event.frames.size()), stack.depth, samples, periods[i]});
      event.frames.insert(event.frames.end(), frames.begin(), frames.end());
      event.counts.samples += samples;
      event.counts.period += periods[i];
      // It follows the command's name, if there is one.
      const auto outermost = frames.last(std::min<size_t>(frames.size(), 2));
      if (std::find(outermost.begin(), outermost.end(), kTruncatedFrame) != outermost.end())
        event.counts.AddCut({}, samples);
    }
    return OkStatus();
  }

  const std::shared_ptr<Names> names_ = std::make_shared<Names>();
  absl::flat_hash_map<std::string_view, FrameId> known_frames_;
  std::vector<FrameId> frames_;
  StackStore stacks_;
  SkippedLines skipped_;
  size_t lines_ = 0, lines_with_two_counts_ = 0, frame_count_ = 0;
  bool has_fractions_ = false;
};

}  // namespace

bool IsFolded(std::string_view text) {
  constexpr int kLinesToJudgeBy = 20;
  int stacks = 0, others = 0;
  bool has_callers = false;
  TextLines lines(text);
  for (auto line = lines.Next(); line && stacks + others < kLinesToJudgeBy; line = lines.Next()) {
    if (IsFoldedComment(Trim(*line))) continue;
    const std::optional<FoldedLine> parsed = ParseFoldedLine(Trim(*line));
    const bool is_stack = parsed && !parsed->stack.empty();
    ++(is_stack ? stacks : others);
    has_callers |= is_stack && parsed->stack.find(';') != std::string_view::npos;
  }
  return has_callers || stacks > 2 * others;
}

StatusOr<ProfileFile> ReadFolded(std::string_view text) { return FoldedReader().Read(text); }

}  // namespace ptop
