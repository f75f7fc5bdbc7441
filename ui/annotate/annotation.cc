#include "ui/annotate/annotation.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "hists/names/code_inspector.h"

namespace ptop {
namespace {

constexpr size_t kTabStop = 4;

std::string WithoutTabs(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  std::string text;
  for (const char byte : line)
    text.append(byte == '\t' ? kTabStop - text.size() % kTabStop : 1, byte == '\t' ? ' ' : byte);
  return text;
}

StatusOr<std::vector<Instruction>> ReadCode(const FunctionRef& ref, CodeInspector* inspector,
                                            const AnnotateStyle& style) {
  if (ref.function.inlined) {
    return Failure("it is inlined, so its code is part of its caller's. Annotate the caller");
  }
  if (inspector == nullptr) {
    return Failure(
        "ptop has the names of {} but not its code, as in a pprof file, in history, in JIT code or "
        "after a process has gone. Sample it live, or open a perf.data file beside the binary",
        ref.module.name);
  }
  return inspector->Disassemble(ref.function.start, ref.function.size, style.disassembly);
}

void LinkJumps(Annotation& annotation) {
  for (Annotation::Step& step : annotation.steps) {
    if (step.instruction.flow != Instruction::Flow::kJump || !step.instruction.target) continue;
    step.jumps_to = annotation.StepAt(*step.instruction.target);
    if (step.jumps_to >= 0) annotation.steps[step.jumps_to].is_jump_target = true;
  }
}

void FindSourceLines(CodeInspector& inspector, Annotation& annotation) {
  absl::flat_hash_map<std::pair<std::string, uint32_t>, int> known;
  for (Annotation::Step& step : annotation.steps) {
    const std::vector<SourceFrame> frames = inspector.FramesAt(step.instruction.address);
    if (frames.empty() || frames.front().line == 0) continue;
    const SourceFrame& frame = frames.front();
    const auto [line, is_new] = known.try_emplace({frame.file, frame.line}, annotation.source.size());
    if (is_new) {
      annotation.source.push_back(
          {frame.file, frame.line, frames.size() > 1 ? DisplayName(frame.symbol) : ""});
    }
    step.source = line->second;
  }
}

void ReadSourceText(CodeInspector& inspector, const AnnotateStyle& style, Annotation& annotation) {
  absl::flat_hash_map<std::string, StatusOr<std::vector<std::string>>> files;
  for (Annotation::SourceLine& line : annotation.source) {
    const auto [file, is_new] = files.try_emplace(line.file);
    if (is_new) file->second = inspector.ReadSource(RelocatedSourcePath(line.file, style));
    if (file->second.ok() && line.number <= file->second->size()) {
      line.text = WithoutTabs((*file->second)[line.number - 1]);
    } else if (annotation.problem.empty()) {
      annotation.problem =
          "No source: " +
          (file->second.ok()
               ? fmt::format("{} has no line {}, so it has changed since the build", line.file, line.number)
               : MessageOf(file->second.status()));
    }
  }
}

void ReadWholeSource(CodeInspector* inspector, const AnnotateStyle& style, Annotation& annotation) {
  annotation.is_source_only = true;
  StatusOr<std::vector<std::string>> text =
      inspector != nullptr
          ? inspector->ReadSource(RelocatedSourcePath(annotation.function.module.path, style))
          : Failure("it is read only while the program's process is being sampled");
  if (text.ok())
    annotation.file_text = *std::move(text);
  else

    annotation.problem = fmt::format("No source: {}. --prefix names its folder", MessageOf(text.status()));
}

// Nothing says where the function ends, so it is shown to a little past its last hit.
void ListSourceLines(std::span<const InstructionHits> hits, Annotation& annotation) {
  constexpr uint64_t kLinesAfter = 2;
  std::set<uint64_t> numbers;
  for (const InstructionHits& hit : hits) numbers.insert(hit.address.value);
  const uint64_t first = std::max<uint64_t>(annotation.function.function.start.value, 1);
  const uint64_t last = std::min<uint64_t>((numbers.empty() ? first : *numbers.rbegin()) + kLinesAfter,
                                           annotation.file_text.size());
  for (uint64_t number = first; number <= last; ++number) numbers.insert(number);
  annotation.steps.clear();
  annotation.source.clear();
  for (const uint64_t number : numbers) {
    annotation.steps.push_back(
        {Instruction{.address = {number}}, static_cast<int>(annotation.source.size())});
    annotation.source.push_back({annotation.function.module.path, static_cast<uint32_t>(number)});
    if (number - 1 < annotation.file_text.size())
      annotation.source.back().text = WithoutTabs(annotation.file_text[number - 1]);
  }
}

void AddHeat(const InstructionHits& hits, Heat& heat) {
  heat.samples += hits.samples;
  heat.period += hits.period;
}

}  // namespace

std::string_view CaveatUnder(const Filter& filter) {
  const auto splits_functions = [](const Zoom& zoom) {
    return zoom.key.kind != SortKey::Kind::kDso && zoom.key.kind != SortKey::Kind::kLevel;
  };
  const bool keeps_all = filter.comms.empty() && filter.pids.empty() && filter.tids.empty() &&
                         filter.cpus.empty() && !filter.exclude_other &&
                         std::none_of(filter.zooms.begin(), filter.zooms.end(), splits_functions);
  return keeps_all ? "" : "Zooms and filters do not apply here: these are all of the function's samples.";
}

std::string RelocatedSourcePath(std::string_view path, const AnnotateStyle& style) {
  if (style.prefix.empty() && style.prefix_strip == 0) return std::string(path);
  if (path.starts_with('/')) path.remove_prefix(1);
  for (int part = 0; part < style.prefix_strip; ++part) path.remove_prefix(path.find('/') + 1);
  return fmt::format("{}/{}", style.prefix.empty() ? "." : style.prefix, path);
}

Annotation Annotation::Read(FunctionRef function, const AnnotateStyle& style) {
  Annotation annotation{.function = std::move(function)};
  const std::shared_ptr<CodeInspector> inspector = annotation.function.module.inspector.lock();
  if (annotation.function.module.kind == Module::Kind::kSource) {
    ReadWholeSource(inspector.get(), style, annotation);
    return annotation;
  }
  StatusOr<std::vector<Instruction>> code = ReadCode(annotation.function, inspector.get(), style);
  if (!code.ok()) {
    annotation.problem = "No code: " + MessageOf(code.status());
    return annotation;
  }
  annotation.has_code = true;
  for (Instruction& instruction : *code) annotation.steps.push_back({std::move(instruction)});
  LinkJumps(annotation);
  FindSourceLines(*inspector, annotation);
  ReadSourceText(*inspector, style, annotation);
  if (annotation.source.empty()) {
    annotation.problem = fmt::format(
        "No source: {} has no line information here. Build it with -g, or install its debug package",
        annotation.function.module.name);
  }
  return annotation;
}

int Annotation::StepAt(ElfAddress address) const {
  const auto after =
      std::upper_bound(steps.begin(), steps.end(), address,
                       [](ElfAddress wanted, const Step& step) { return wanted < step.instruction.address; });
  if (after == steps.begin()) return -1;
  const Instruction& instruction = std::prev(after)->instruction;
  const bool holds = address - instruction.address < std::max<size_t>(instruction.bytes.size(), 1);
  return holds ? static_cast<int>(after - steps.begin()) - 1 : -1;
}

void Annotation::SetHits(std::span<const InstructionHits> hits) {
  if (is_source_only) {
    ListSourceLines(hits, *this);
  } else if (!has_code) {
    steps.clear();
    for (const InstructionHits& hit : hits) steps.push_back({Instruction{.address = hit.address}});
  }
  total = {};
  for (Step& step : steps) step.heat = {};
  for (SourceLine& line : source) line.heat = {};
  for (const InstructionHits& hit : hits) {
    AddHeat(hit, total);
    const int index = StepAt(hit.address);
    if (index < 0) continue;
    AddHeat(hit, steps[index].heat);
    if (steps[index].source >= 0) AddHeat(hit, source[steps[index].source].heat);
  }
}

}  // namespace ptop
