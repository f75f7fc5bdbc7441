// The whole memory of a PHP, Ruby or Perl process, which chooses its own version.
#include <functional>
#include <memory>

#include "tests/fuzz/fuzz_target.h"
#include "tests/support/made_up_perl.h"
#include "tests/support/made_up_php.h"
#include "tests/support/made_up_ruby.h"

namespace ptop {
namespace {

class FrameListTarget : public FuzzTarget {
 public:
  // Its argument is below kVariants.
  using Make = std::function<MadeUpInterpreter(size_t variant)>;

  explicit FrameListTarget(Make make) : make_(std::move(make)) {}

  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds;
    for (unsigned variant = 0; variant < 2 * kVariants; ++variant)
      seeds.push_back(WithSwitches(variant, make_(variant % kVariants).process.bytes));
    return seeds;
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    MadeUpInterpreter interpreter = make_(switches % kVariants);
    MadeUpProcess& process = interpreter.process;
    process.bytes = input;
    process.bytes.resize(MadeUpInterpreter::kBytes);
    // The leaf may be generated code. It and its stack are the first page.
    process.stack_dump = {.start = 0x9000, .bytes = std::as_bytes(std::span(process.bytes).first(0x1000))};
    if ((switches & kVariants) != 0)
      process.walked.insert(process.walked.begin(),
                            {{MadeUpProcess::kStart + 0x100, 0x9000}, true, true, true});
    const std::vector<std::string> frames = interpreter.Sample();
    Require(frames.size() <= kCopiedNodes + 1 && process.reads < 50'000, "the work is bounded");
    return frames.size() >= 2 && frames[frames.size() - 2].find("render") != std::string::npos;
  }

 private:
  static constexpr unsigned kVariants = 8;

  const Make make_;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakePhpTarget() {
  return std::make_unique<FrameListTarget>(
      [](size_t variant) { return MadeUpPhp(php::kLayouts[variant % std::size(php::kLayouts)]); });
}

std::unique_ptr<FuzzTarget> MakeRubyTarget() {
  return std::make_unique<FrameListTarget>([](size_t variant) {
    return MadeUpRuby(ruby::kLayouts[variant / 2 % std::size(ruby::kLayouts)], kFuzzedArchs[variant % 2]);
  });
}

std::unique_ptr<FuzzTarget> MakePerlTarget() {
  return std::make_unique<FrameListTarget>([](size_t variant) {
    return MadeUpPerl(perl::kLayouts[variant / 2 % std::size(perl::kLayouts)], variant % 2 == 0);
  });
}

}  // namespace ptop
