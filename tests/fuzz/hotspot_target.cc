// A JVM's memory, with one sample of it: the leaf's registers and its stack.
#include <cstring>

#include "collector/runtimes/hotspot/hotspot.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/jvm_builder.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

class HotSpotTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    return {Seed(11, 0, false), Seed(21, kArm, false), Seed(25, 0, true), Seed(25, kArm, true)};
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    std::vector<uint64_t> words(kRegisterWords + kStackWords);
    if (input.size() < 8 * words.size()) return false;
    std::memcpy(words.data(), input.data(), 8 * words.size());
    jvm_.image() = input.substr(8 * words.size());

    uint64_t now = 0;
    const std::unique_ptr<Runtime> runtime = hotspot::MakeRuntime(
        jvm_, switches & kArm ? Arch::kAarch64 : Arch::kX86_64, jvm_.symbols(), JvmBuilder::kLibjvm, [&now] {
          now += 5'000'000'000;
          return hotspot::SampleTimes{now, now};
        });
    if (!runtime->Start().value_or(false)) return false;
    Registers registers;
    for (size_t number = 0; number < kMaxDwarfRegisters; ++number)
      registers.Set(number, words[2 + number % (kRegisterWords - 2)]);
    const FrameCursor leaf{words[0], JvmBuilder::kStack, words[1]};
    const std::vector<uint64_t> stack(words.begin() + kRegisterWords, words.end());

    const std::vector<std::string> names = WalkJavaStack(*runtime, leaf, stack, registers);
    // Later, so that all that was cached is checked again.
    WalkJavaStack(*runtime, leaf, stack, registers);
    WalkJavaStack(*runtime, leaf, {});
    runtime->ForgetCaches();
    Require(WalkJavaStack(*runtime, leaf, stack, registers) == names, "forgetting changes no name");
    return names.size() > 1 && names.back() == "[root]";
  }

 private:
  enum Switch { kArm = 1 };
  static constexpr size_t kRegisterWords = 6, kStackWords = 32;

  // A compiled method with another inlined, or an interpreted one, that the call stub called.
  static std::string Seed(uint32_t version, unsigned switches, bool interpreted) {
    JvmBuilder jvm(version);
    const uint64_t method = jvm.AddMethod("a/B$$Lambda$1+0x1234", "run", 10),
                   bytecode = jvm.BytecodeOf(method);
    const uint64_t code =
        jvm.PutCompiled(0, {method, jvm.AddMethod("a/B", "inner", 20)}, "\x55\x48\x83\xec\x10\x5d\xc3");
    constexpr uint64_t kStubFp = JvmBuilder::kStack + 128;
    std::vector<uint64_t> words = {
        interpreted ? jvm.interpreter() : code + 0x40, JvmBuilder::kStack + 80, 0, 0, 0, 0};
    words.insert(words.end(),
                 {0, bytecode, interpreted ? bytecode : kStubFp, jvm.call_stub_return(), 0, 0, 0, method, 0,
                  kStubFp, kStubFp, jvm.call_stub_return(), 0, 0, 0, 0, 0, JvmBuilder::kLibjvm.start});
    words.resize(kRegisterWords + kStackWords);
    return WithSwitches(switches, ByteWriter(/*big_endian=*/false).Words(words).bytes() + jvm.image());
  }

  JvmBuilder jvm_{25};
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeHotSpotTarget() { return std::make_unique<HotSpotTarget>(); }

}  // namespace ptop
