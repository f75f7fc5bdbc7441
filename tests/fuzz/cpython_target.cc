// The whole memory of a Python process, which chooses its own version.
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/made_up_python.h"

namespace ptop {
namespace {

class CPythonTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds = {WithSwitches(kFreeThreaded, MadeUpPython(14, true).process.bytes)};
    for (int minor = 9; minor <= 14; ++minor)
      seeds.push_back(WithSwitches(0, MadeUpPython(minor).process.bytes));
    return seeds;
  }

  bool Run(std::string_view input) override {
    MadeUpPython python(0, (TakeSwitches(input) & kFreeThreaded) != 0);
    python.process.bytes = input;
    python.process.bytes.resize(0x2000);
    const std::vector<std::string> frames = python.Sample();
    Require(frames.size() <= kCopiedNodes + 1 && python.process.reads < 20'000, "the work is bounded");
    return !frames.empty() && frames[0].starts_with("work");
  }

 private:
  enum Switch { kFreeThreaded = 1 };
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeCPythonTarget() { return std::make_unique<CPythonTarget>(); }

}  // namespace ptop
