#include "collector/resolve/advice.h"

#include <algorithm>

#include "base/distribution.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "collector/modules/missing_file.h"
#include "symbols/code/disassembler.h"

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

bool LostToOverwriting(const Binary& binary) {
  return binary.changed() && binary.files()->binary()->file().memory_bytes() == 0;  // No copy was kept.
}

std::string OverwrittenNote(const FileModule& module) {
  return fmt::format(
      "{} was overwritten in place, which took its names and unwind data: replace it by renaming, as mv does",
      module.description().name);
}

}  // namespace

bool Advice::IsHot(uint64_t samples) const {
  return samples >= kLeastHotSamples && samples * 100 >= samples_ * kLeastHotPercent;
}

void Advice::Add(uint64_t samples, absl::FunctionRef<std::string()> text) {
  // A smaller part is not worth reading a file's tables for.
  if (samples != 0 && samples * 1000 >= samples_) samples_by_line_[text()] += samples;
}

std::string Advice::HowToGetDebugFile(const FileModule& module) const {
  const Module& file = module.description();
  const bool may_download = !downloads_ && !file.build_id.empty();
  return HowToInstallDebugInfo(file.path) + (may_download ? ", set DEBUGINFOD_URLS," : "") +
         " or run an unstripped build";
}

std::string Advice::WhyNameless(const FileModule& module) const {
  Binary& binary = *module.binary();
  const std::string& name = module.description().name;
  if (!binary.has_symbol_table())
    return fmt::format("{} is stripped: for its names, {}", name, HowToGetDebugFile(module));
  if (LostToOverwriting(binary)) return OverwrittenNote(module);
  if (binary.has_debug_info())
    return fmt::format("{} has code that no symbol covers: in assembly, give it a label", name);
  return fmt::format("{} lacks some of its symbols: for those, {}", name, HowToGetDebugFile(module));
}

std::string Advice::WhyStacksStop(const FileModule& module) const {
  Binary& binary = *module.binary();
  const std::string& name = module.description().name;
  if (LostToOverwriting(binary)) return OverwrittenNote(module);
  if (!module.derives_rules()) {
    return fmt::format("stacks stop in {}, whose code ptop must read for want of unwind data: {}", name,
                       HowToInstallDisassembler());
  }
  if (binary.has_unwind_data()) {
    return fmt::format(
        "part of {} has no unwind data, so stacks stop there: give its assembly .cfi directives, or "
        "compile that part as the rest",
        name);
  }
  return fmt::format(
      "{} has no unwind data, so stacks stop there: build it with -fasynchronous-unwind-tables{}", name,
      binary.has_symbol_table() ? "" : ", or " + HowToInstallDebugInfo(module.description().path));
}

void Advice::Consider(const FileModule& module) {
  const CodeModule::AdviceCounts& counts = module.advice_counts();
  const Module& file = module.description();
  if (module.binary() == nullptr) {
    // A .NET program has hundreds of them, and one remedy.
    const std::string_view name = IsDotnetAssembly(file.path) ? std::string_view("a .dll file") : file.name;
    return Add(counts.leaves, [&] { return fmt::format("{} has no names: {}", name, module.why_missing()); });
  }
  if (file.path == "[vdso]") return;
  Add(counts.nameless, [&] { return WhyNameless(module); });
  Add(counts.without_rule, [&] { return WhyStacksStop(module); });
}

std::string Advice::JitNamesRemedy(const Process& process, const JitModule& module) const {
  if (!module.refusal().empty()) return module.refusal();
  if (module.behind()) return "it writes them faster than ptop may read them";
  const CodeGenerator generator = CodeGeneratorOf(process);
  if (generator == CodeGenerator::kJava && !module.has_dump()) {
    if (module.has_file()) return "its perf map is older than that code";
    return "start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" +
           (live_ ? fmt::format(", or while it runs: jcmd {} Compiler.perfmap", process.pid) : "");
  }
  if (module.has_file())
    return live_ ? "it has not written them yet; they apply to these samples when it does"
                 : "its files do not list that code";
  if (module.has_dump())
    return live_ ? "its jitdump has gone" : "its jitdump was not found; --symfs names a folder with a copy";
  if (generator == CodeGenerator::kNode) return "start it as node --perf-basic-prof";
  if (generator == CodeGenerator::kDotnet) return "start it with DOTNET_PerfMapEnabled=1";
  return fmt::format("have its runtime write /tmp/perf-{}.map or a jitdump", process.pid);
}

std::string_view Advice::JitStacksRemedy(const Process& process, const JitModule& module) const {
  // If most stacks get through, frame pointers are on already.
  if (module.has_runtime() || module.advice_counts().without_rule * 2 < module.advice_counts().leaves)
    return "some of it keeps no frame pointer";
  if (CodeGeneratorOf(process) == CodeGenerator::kJava) return "start it with -XX:+PreserveFramePointer";
  if (module.has_dump() && live_)
    return "it keeps no frame pointer, and its jitdump had no unwinding record for it in time; a recording "
           "can use late ones";
  return "have its runtime keep frame pointers, or put unwinding records in a jitdump";
}

void Advice::Consider(const Process& process, const JitModule& module) {
  const CodeModule::AdviceCounts& counts = module.advice_counts();
  const auto about = [&](std::string_view trouble, std::string_view remedy) {
    return fmt::format("pid {} ({}) {}: {}", process.pid, process.name.text(), trouble, remedy);
  };
  Add(counts.nameless,
      [&] { return about("runs generated code with no names", JitNamesRemedy(process, module)); });
  Add(counts.without_rule,
      [&] { return about("has generated code that cuts stacks", JitStacksRemedy(process, module)); });
  Add(live_ || !module.mixes_lifetimes() ? 0 : counts.leaves, [&] {
    return about("replaced generated code, which all has its last name", "record with perf record -k mono");
  });
}

void Advice::Consider(const KernelModule& module) {
  if (!module.image_status().ok())
    samples_by_line_["the --vmlinux file was not used: " + MessageOf(module.image_status())] =
        std::max(samples_, kLeastHotSamples);
  const std::string why = IsHot(module.advice_counts().nameless) ? module.WhyNameless() : "";
  if (!why.empty()) samples_by_line_["the kernel has no names: " + why] = module.advice_counts().nameless;
}

std::vector<Note> Advice::Lines() {
  std::vector<Note> notes;
  for (const auto& [text, samples] : samples_by_line_) {
    if (IsHot(samples))
      notes.emplace_back(SafeText(text),
                         std::min(100.0 * samples / std::max<uint64_t>(samples_, 1), Note::kWholeProfile));
  }
  std::stable_sort(notes.begin(), notes.end(),
                   [](const Note& a, const Note& b) { return a.percent > b.percent; });
  notes.erase(notes.begin() + std::min(notes.size(), kMaxAdviceLines), notes.end());
  return notes;
}

}  // namespace ptop
