// What is read of a blocked thread: the text of /proc/TID/syscall, or the code that sets up a frame.
#include "arch/frame_size.h"
#include "collector/proc/deadlocks.h"
#include "tests/fuzz/fuzz_target.h"

namespace ptop {
namespace {

class BlockedThreadTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    return {WithSwitches(0, "202 0x5581e2c0 0x80 0x2 0x0 0x0 0x0 0x7ffd4b1c9a08 0x7f3c1d6a612b\n"),
            WithSwitches(0, "-1 0xffe01230 0x8049000\n"),
            WithSwitches(kCode, "\x55\x48\x89\xe5\x41\x54\x53\x48\x83\xec\x20")};
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    if (switches & kCode)
      return BytesBelowFramePointer(ArchitectureOf(kFuzzedArchs[switches % 4]), input, nullptr).has_value();
    const std::optional<BlockingCall> call = ParseBlockingCall(input);
    if (!call) return false;
    Require(call->sp != 0 && call->pc != 0, "a blocked thread is somewhere");
    Require(!MayWaitForMutex(*call) || call->FutexAddress(), "a mutex is a futex");
    return true;
  }

 private:
  enum Switch { kCode = 4 };
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeBlockedThreadTarget() { return std::make_unique<BlockedThreadTarget>(); }

}  // namespace ptop
