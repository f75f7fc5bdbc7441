#include "formats/text/perf_script_reader.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/lines.h"
#include "base/text.h"
#include "formats/pprof.h"
#include "formats/text/perf_script_lines.h"
#include "formats/text/skipped_lines.h"
#include "hists/stacks/stack_store.h"

namespace ptop {
namespace {

constexpr size_t kMaxScriptEvents = 4096;

bool IsIndented(std::string_view line) { return line.starts_with('\t') || line.starts_with(' '); }

// A header with neither time nor event counts only if a frame follows it.
std::optional<ScriptHeader> ScriptHeaderAt(std::string_view line, TextLines following) {
  if (std::optional<ScriptHeader> header = ParseScriptHeader(line)) return header;
  const std::string_view next = following.Next().value_or("");
  return !IsIndented(line) && next.starts_with('\t') && ParseScriptFrame(next) ? ParseBareScriptHeader(line)
                                                                               : std::nullopt;
}

Module ScriptModule(std::string_view path) {
  if (path.starts_with("[kernel") || BaseName(path).starts_with("vmlinux"))
    return {.name = "[kernel.kallsyms]", .kind = Module::Kind::kKernel};
  const std::string_view name = BaseName(path);
  if (name.starts_with("perf-") && name.ends_with(".map")) {
    return {.name = fmt::format("[JIT] tid {}", name.substr(5, name.size() - 9)),
            .kind = Module::Kind::kGenerated};
  }
  return {.name = std::string(name), .path = std::string(path)};
}

Unit ScriptUnit(const ScriptHeader& header) {
  if (!header.period) return Unit::kCount;
  if (header.event.starts_with("cpu-clock") || header.event.starts_with("task-clock"))
    return Unit::kCpuNanoseconds;
  return header.event.starts_with("offcpu-time") ? Unit::kElapsedNanoseconds : Unit::kCount;
}

class ScriptReader {
 public:
  StatusOr<ProfileFile> Read(std::string_view text) && {
    TextLines lines(text);
    while (const std::optional<std::string_view> line = lines.Next()) RETURN_IF_ERROR(ReadLine(*line, lines));
    RETURN_IF_ERROR(EndSample());
    RETURN_IF_ERROR(skipped_.Report(good_lines_, "what perf script prints of a sample", file_.notes));
    if (stacks_.empty()) return Failure("it has no samples");
    Profile& profile = file_.profile;
    profile.names = names_;
    profile.duration_nanos = WholeCount(std::max(last_seconds_ - first_seconds_, 0.0) * kNanosPerSecond);
    profile.events.front().counts.lost = lost_;
    for (size_t event = 0; event < stacks_.size(); ++event)
      std::move(stacks_[event]).MoveTo(profile.events[event]);
    if (!has_names_) file_.notes.emplace_back("it names no functions; add ip,sym,dso to perf script -F");
    return std::move(file_);
  }

 private:
  Status ReadLine(std::string_view line, const TextLines& lines) {
    if (Trim(line).empty()) return has_headers_ ? OkStatus() : EndSample();
    const bool is_indented = IsIndented(line);
    std::optional<ScriptHeader> header = line.starts_with('\t') ? std::nullopt : ScriptHeaderAt(line, lines);
    // A frame's symbol can look like an event, but not like a time.
    if (header && is_timed_ && !header->seconds) header.reset();
    if (line.starts_with('#') &&
        !(header && header->seconds && header->tid >= 0 && !line.starts_with("# "))) {
      if (constexpr std::string_view kHost = "# hostname : "; line.starts_with(kHost))
        file_.profile.provenance.host = Trim(line.substr(kHost.size(), kMaxNameBytes));
      return OkStatus();
    }
    ++good_lines_;
    has_headers_ |= header.has_value();
    if (!has_headers_ && !line.starts_with('\t')) header = ParseBareScriptSample(line);
    if (header) return StartSample(*header);
    if (!has_headers_ && !sample_ && line.starts_with('\t')) sample_.emplace();
    const std::optional<ScriptFrame> frame = sample_ ? ParseScriptFrame(line) : std::nullopt;
    // Where the indent was lost, only a module tells a frame from other text.
    if (frame && (is_indented || !frame->module.empty() || frame->inlined)) {
      if (++frame_count_ > kMaxPprofFrames)
        return Failure("it has more than the limit of {} frames; profile a shorter time", kMaxPprofFrames);
      chain_.push_back(*frame);
    } else if (!(is_indented && sample_) && line.find("PERF_RECORD_") == std::string_view::npos) {
      // What is indented otherwise is source lines, registers and the like.
      --good_lines_;
      skipped_.Add(lines.number(), line);
    }
    return OkStatus();
  }

  Status StartSample(const ScriptHeader& header) {
    RETURN_IF_ERROR(EndSample());
    is_timed_ |= header.seconds.has_value();
    if (constexpr std::string_view kLost = "PERF_RECORD_LOST lost "; header.rest.starts_with(kLost))
      lost_ += ParseInteger<uint32_t>(header.rest.substr(kLost.size())).value_or(0);
    if (!header.event.starts_with("PERF_RECORD_") && !header.rest.starts_with("PERF_RECORD_"))
      sample_ = header;
    return OkStatus();
  }

  Status EndSample() {
    if (!sample_) return OkStatus();
    const ScriptHeader header = *std::exchange(sample_, std::nullopt);
    const auto [place, is_new] = events_.try_emplace(header.event, stacks_.size());
    if (is_new) {
      if (stacks_.size() == kMaxScriptEvents)
        return Failure("it has more than the limit of {} events", kMaxScriptEvents);
      stacks_.emplace_back();
      file_.profile.events.push_back(
          {.description = {
               .name = std::string(header.event.empty() ? "samples" : header.event.substr(0, kMaxNameBytes)),
               .unit = ScriptUnit(header)}});
    }
    Profile::Event& event = file_.profile.events[place->second];
    const uint64_t period = header.period.value_or(1);
    if (__builtin_add_overflow(event.counts.period, period, &event.counts.period))
      return Failure("its periods add up to more than 64 bits hold");
    ++event.counts.samples;
    event.description.has_stacks |= !chain_.empty();
    if (chain_.empty()) chain_.push_back(ParseScriptFrame(header.rest).value_or(ScriptFrame()));
    InternChain();
    const StringId command = names_->Intern(header.command.substr(0, kMaxNameBytes));
    const Context context{.pid = header.pid,
                          .tid = header.tid,
                          .cpu = header.cpu,
                          .comm = command,
                          .process = command,
                          .level = names_->FunctionOf(frames_.front()).level};
    stacks_[place->second].Add(names_->Intern(context), frames_, Weight{1, static_cast<double>(period)});
    // perf gives the totals of --off-cpu a time that sorts them last, which is no time at all.
    if (header.seconds && event.description.unit != Unit::kElapsedNanoseconds) {
      first_seconds_ = std::min(first_seconds_, *header.seconds);
      last_seconds_ = std::max(last_seconds_, *header.seconds);
    }
    return OkStatus();
  }

  void InternChain() {
    // Inlined frames share their address with the function that holds them, which alone has a module. perf
    // calls that one inlined too if debug info has another name for it.
    for (size_t i = chain_.size(); i-- > 0;) {
      ScriptFrame& frame = chain_[i];
      frame.inlined &= i + 1 < chain_.size() && chain_[i + 1].address == frame.address;
      if (frame.inlined && frame.module.empty()) frame.module = chain_[i + 1].module;
    }
    frames_.clear();
    for (const ScriptFrame& frame : chain_) frames_.push_back(FrameOf(frame));
    chain_.clear();
  }

  // Code that perf could not name is one row for each module: the text does not say where functions start.
  FrameId FrameOf(const ScriptFrame& frame) {
    const bool in_kernel = frame.address >> 56 == 0xff && frame.address != UINT64_MAX;
    const auto [known, is_new] =
        known_frames_.try_emplace({frame.symbol, frame.module, frame.inlined, in_kernel});
    if (!is_new) return known->second;
    has_names_ |= !frame.symbol.empty();
    Function function{
        .symbol = names_->Intern(frame.symbol.empty() ? "[unknown]" : frame.symbol.substr(0, kMaxNameBytes)),
        .inlined = frame.inlined};
    if (!frame.module.empty() && frame.module != "[unknown]")
      function.module = names_->Intern(ScriptModule(frame.module.substr(0, kMaxNameBytes)));
    if (in_kernel || (*names_)[function.module].kind == Module::Kind::kKernel)
      function.level = Level::kKernel;
    return known->second = names_->Intern(Frame{.function = names_->Intern(function)});
  }

  ProfileFile file_{.format = ProfileFile::Format::kPerfScript};
  const std::shared_ptr<Names> names_ = std::make_shared<Names>();
  absl::flat_hash_map<std::string_view, size_t> events_;
  std::deque<StackStore> stacks_;  // One for each event.
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, bool, bool>, FrameId> known_frames_;
  SkippedLines skipped_;

  std::optional<ScriptHeader> sample_;  // The one whose frames are being read.
  std::vector<ScriptFrame> chain_;
  std::vector<FrameId> frames_;

  double first_seconds_ = std::numeric_limits<double>::max(), last_seconds_ = 0;
  size_t good_lines_ = 0, frame_count_ = 0;
  uint64_t lost_ = 0;
  bool is_timed_ = false, has_names_ = false;
  bool has_headers_ = false;  // Without them, blank lines part the callchains.
};

}  // namespace

bool IsPerfScript(std::string_view text) {
  constexpr int kLinesToJudgeBy = 20;
  TextLines lines(text);
  int judged = 0;
  for (auto line = lines.Next(); line && judged < kLinesToJudgeBy; line = lines.Next()) {
    if (Trim(*line).empty() || line->starts_with('#')) continue;
    ++judged;
    const std::optional<ScriptHeader> header = ScriptHeaderAt(*line, lines);
    // Folded stacks can have such words in their names.
    const bool may_be_folded = line->find(';') != std::string_view::npos && !line->ends_with(')');
    if (may_be_folded) continue;
    if (header ? header->tid >= 0 || !header->event.empty() : ParseBareScriptSample(*line).has_value())
      return true;
  }
  return false;
}

StatusOr<ProfileFile> ReadPerfScript(std::string_view text) { return ScriptReader().Read(text); }

}  // namespace ptop
