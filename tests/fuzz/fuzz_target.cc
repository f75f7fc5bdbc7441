#include "tests/fuzz/fuzz_target.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

namespace ptop {
namespace {

constexpr std::pair<std::string_view, std::unique_ptr<FuzzTarget> (*)()> kFuzzTargets[] = {
    {"records", MakeRecordsTarget},
    {"perf_data", MakePerfDataTarget},
    {"pprof", MakePprofTarget},
    {"folded", MakeFoldedTarget},
    {"perf_script", MakePerfScriptTarget},
    {"jit", MakeJitTarget},
    {"go_table", MakeGoTableTarget},
    {"arm_index", MakeArmIndexTarget},
    {"derived_rules", MakeDerivedRulesTarget},
    {"elf", MakeElfTarget},
    {"demangle", MakeDemangleTarget},
    {"split_dwarf", MakeSplitDwarfTarget},
    {"socket", MakeSocketTarget},
    {"http", MakeHttpTarget},
    {"unwinder", MakeUnwinderTarget},
    {"blocked_thread", MakeBlockedThreadTarget},
    {"cpython", MakeCPythonTarget},
    {"hotspot", MakeHotSpotTarget},
    {"perl", MakePerlTarget},
    {"php", MakePhpTarget},
    {"ruby", MakeRubyTarget},
    {"v8", MakeV8Target}};

}  // namespace

std::vector<std::string> FuzzTargetNames() {
  std::vector<std::string> names;
  for (const auto& [name, make] : kFuzzTargets) names.emplace_back(name);
  return names;
}

std::unique_ptr<FuzzTarget> MakeFuzzTarget(std::string_view name) {
  // With these the resolver would ask servers, and look outside --symfs.
  for (const char* variable : {"DEBUGINFOD_URLS", "APP_ABI", "NDK_ROOT"}) unsetenv(variable);
  for (const auto& [known, make] : kFuzzTargets) {
    if (known == name) return make();
  }
  return nullptr;
}

void Require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "ERROR: it is not true that {}\n", claim);
  std::abort();
}

uint8_t TakeSwitches(std::string_view& input) {
  if (input.empty()) return 0;
  return std::exchange(input, input.substr(1)).front();
}

std::string WithSwitches(unsigned switches, std::string_view rest) {
  return static_cast<char>(switches) + std::string(rest);
}

}  // namespace ptop
