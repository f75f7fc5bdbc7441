// The whole memory of a Node process, with its stack and its version.
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/made_up_node.h"

namespace ptop {
namespace {

class V8Target : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds;
    for (unsigned switches = 0; switches <= (kWithBpf | kByMaglev); ++switches)
      seeds.push_back(WithSwitches(switches, MadeUpNode((switches & kByMaglev) != 0).process.bytes));
    return seeds;
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    MadeUpNode node((switches & kByMaglev) != 0);
    node.process.bytes = input;
    node.process.bytes.resize(MadeUpNode::kSize);
    const std::vector<std::string> frames = node.Sample((switches & kWithBpf) != 0);
    Require(frames.size() < 200 && node.process.reads < 100'000, "the work is bounded");
    return !frames.empty() && frames[0].starts_with("inner");
  }

 private:
  enum Switch { kWithBpf = 1, kByMaglev = 2 };
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeV8Target() { return std::make_unique<V8Target>(); }

}  // namespace ptop
