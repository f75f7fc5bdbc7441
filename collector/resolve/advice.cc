#include "collector/resolve/advice.h"

#include <algorithm>

#include "base/distribution.h"
#include "base/safe_text.h"
#include "base/text.h"

namespace ptop {
namespace {

constexpr uint64_t kLeastHotSamples = 10;
constexpr uint64_t kLeastHotPercent = 5;
constexpr size_t kMaxAdviceLines = 5;

enum class CodeGenerator { kOther, kNode, kJava, kDotnet };

CodeGenerator CodeGeneratorOf(const Process& process) {
  for (const Mapping& mapping : process.maps().mappings()) {
    const std::string_view file = BaseName(mapping.file->path);
    if (file == "node" || file == "nodejs" || file.starts_with("libnode.so")) return CodeGenerator::kNode;
    if (file == "libjvm.so") return CodeGenerator::kJava;
    if (file == "libcoreclr.so") return CodeGenerator::kDotnet;
  }
  return CodeGenerator::kOther;
}

std::string JitNamesRemedy(CodeGenerator runtime, int pid) {
  switch (runtime) {
    case CodeGenerator::kNode:
      return "start it as node --perf-basic-prof";
    case CodeGenerator::kJava:
      return fmt::format("run jcmd {} Compiler.perfmap", pid);
    case CodeGenerator::kDotnet:
      return "start it with DOTNET_PerfMapEnabled=1";
    default:
      return fmt::format("have its runtime write /tmp/perf-{}.map or a jitdump", pid);
  }
}

}  // namespace

bool Advice::IsHot(uint64_t samples) const {
  return samples >= kLeastHotSamples && samples * 100 >= samples_ * kLeastHotPercent;
}

void Advice::Consider(const FileModule& module) {
  const CodeModule::AdviceCounts& counts = module.advice_counts();
  const Module& file = module.description();
  if (module.binary() == nullptr) {
    if (!IsHot(counts.leaves)) return;
    const char* const remedy =
        live_ ? "run ptop as root, or give a copy with --symfs" : "give a copy with --symfs";
    lines_.push_back(
        {counts.leaves, fmt::format("{} has no names: {}; {}", file.name, module.why_missing(), remedy)});
    return;
  }
  const std::string get_debug_file = HowToInstallDebugInfo(file.path) + " or set DEBUGINFOD_URLS";
  if (IsHot(counts.nameless) && file.path != "[vdso]") {
    lines_.push_back(
        {counts.nameless, fmt::format("{} is stripped: for its names, {}", file.name, get_debug_file)});
  }
  if (IsHot(counts.without_rule)) {
    lines_.push_back(
        {counts.without_rule, fmt::format("{} has no unwind data, so stacks stop there: build it with "
                                          "-fasynchronous-unwind-tables, or {}",
                                          file.name, get_debug_file)});
  }
}

void Advice::Consider(const Process& process, const JitModule& module) {
  const CodeModule::AdviceCounts& counts = module.advice_counts();
  if (!IsHot(counts.nameless) && !IsHot(counts.without_rule)) return;
  const CodeGenerator runtime = CodeGeneratorOf(process);
  const std::string who = fmt::format("pid {} ({})", process.pid, process.name.text());
  if (IsHot(counts.nameless)) {
    const std::string remedy =
        module.refusal().empty() ? JitNamesRemedy(runtime, process.pid) : module.refusal();
    lines_.push_back({counts.nameless, fmt::format("{} runs generated code with no names: {}", who, remedy)});
  }
  if (IsHot(counts.without_rule)) {
    const char* const remedy = runtime == CodeGenerator::kJava ? "start it with -XX:+PreserveFramePointer"
                                                               : "turn on its runtime's frame pointers";
    lines_.push_back(
        {counts.without_rule, fmt::format("{} has generated code that cuts stacks: {}", who, remedy)});
  }
}

void Advice::Consider(const KernelModule& module) {
  if (!module.image_status().ok()) {
    lines_.push_back({samples_, "the --vmlinux file was not used: " + MessageOf(module.image_status())});
  }
  const std::string why = IsHot(module.advice_counts().nameless) ? module.WhyNameless() : "";
  if (!why.empty()) lines_.push_back({module.advice_counts().nameless, "the kernel has no names: " + why});
}

std::vector<Note> Advice::Lines() {
  std::stable_sort(lines_.begin(), lines_.end(),
                   [](const Line& a, const Line& b) { return a.samples > b.samples; });
  std::vector<Note> notes;
  for (const Line& line : lines_) {
    if (notes.size() < kMaxAdviceLines)
      notes.emplace_back(SafeText(line.text), 100.0 * line.samples / std::max<uint64_t>(samples_, 1));
  }
  return notes;
}

}  // namespace ptop
