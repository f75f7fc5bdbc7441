#pragma once

#include <functional>
#include <memory>

#include "collector/runtimes/copy/copy_plan.h"

struct bpf_object;

namespace ptop {

// All that can be asked of the BPF program. None of it names code, so a privileged helper can serve any.
struct CopierRequest {
  enum class Kind { kLoad, kSetOutput, kSetPlan, kErasePlan };

  Kind kind = Kind::kLoad;
  int cpu = -1;  // kSetOutput: copies made on this CPU go to this event, whose descriptor stays the caller's.
  int event_fd = -1;
  AddressSpaceKey key{};
  CopyPlan plan{};
};

// Gives minus errno; else zero, or for kLoad a new descriptor of the program. One call at a time.
using CopierPort = std::function<int(const CopierRequest&)>;

// The one BPF program, which is embedded in ptop, and its maps. It is loaded by the first kLoad.
class CopierProgram {
 public:
  // One that serves from this process.
  static CopierPort DirectPort();

  int Serve(const CopierRequest& request);

 private:
  int Load();

  struct Close {
    void operator()(bpf_object* object) const;
  };
  std::unique_ptr<bpf_object, Close> object_;
};

}  // namespace ptop
