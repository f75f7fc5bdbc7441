// What libFuzzer calls. It ignores options with two dashes, so these are ptop's:
//   --list           print the targets' names
//   --target=NAME    the target to run
//   --seeds=FOLDER   write its seeds there first
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "base/byte_reader.h"
#include "tests/fuzz/fuzz_target.h"

namespace {

std::unique_ptr<ptop::FuzzTarget> chosen_fuzz_target;

std::string_view FuzzOption(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return "";
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** values) {
  const std::span<char*> arguments(*values, *count);
  chosen_fuzz_target = ptop::MakeFuzzTarget(FuzzOption(arguments, "--target="));
  if (!chosen_fuzz_target) {
    for (const std::string& name : ptop::FuzzTargetNames()) fmt::print("{}\n", name);
    std::exit(std::string_view(arguments.back()) == "--list" ? 0 : 2);
  }
  if (const std::string_view folder = FuzzOption(arguments, "--seeds="); !folder.empty()) {
    int number = 0;
    for (const std::string& seed : chosen_fuzz_target->Seeds())
      std::ofstream(fmt::format("{}/seed-{}", folder, number++), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  chosen_fuzz_target->Run(ptop::AsText({data, size}));
  return 0;
}
