#pragma once

#include <functional>
#include <memory>

#include "collector/runtimes/copy/copy_plan.h"
#include "collector/runtimes/copy/stack_plan.h"

struct bpf_object;

namespace ptop {

// All that can be asked of the BPF program. None of it names code, so a privileged helper can serve any.
struct CopierRequest {
  enum class Kind {
    kLoad,  // So that it copies lists, besides what it did.
    kLoadForStacks,
    kOpenStackRing,
    kSetOutput,
    kSetPlan,
    kErasePlan,
    kSetStackPlan,
    kEraseStackPlan,
  };

  bool gives_descriptor() const {
    return kind == Kind::kLoad || kind == Kind::kLoadForStacks || kind == Kind::kOpenStackRing;
  }

  Kind kind = Kind::kLoad;
  int cpu = -1;  // kSetOutput: copies made on this CPU go to this event, whose descriptor stays the caller's.
  int event_fd = -1;
  AddressSpaceKey key{};
  CopyPlan plan{};
  unsigned long long stack_region = 0;
  StackPlan stack_plan{};
};

// Gives minus errno; else zero, or a new descriptor. One call at a time.
using CopierPort = std::function<int(const CopierRequest&)>;

// The one BPF program, which is embedded in ptop, and its maps. It is loaded with only what has been asked
// for, and again, with the same maps, when more is.
class CopierProgram {
 public:
  // One that serves from this process.
  static CopierPort DirectPort();

  int Serve(const CopierRequest& request);

 private:
  int Load(bool lists, bool stacks);

  struct Close {
    void operator()(bpf_object* object) const;
  };
  std::unique_ptr<bpf_object, Close> object_;
  bool copies_lists_ = false, copies_stacks_ = false;
};

}  // namespace ptop
