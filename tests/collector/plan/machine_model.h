#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "collector/events/event_spec.h"
#include "collector/plan/event_opener.h"
#include "tests/support/paths.h"

namespace ptop {

// A machine with hardware counters, as far as sysfs and perf_event_open show it.
struct Machine {
  enum class Vendor { kIntel, kAmd, kArm };
  struct Cores {
    std::string pmu;
    uint32_t type = PERF_TYPE_RAW;
    std::string cpus;        // Empty where there is one kind.
    std::string listed;      // In sysfs, if that differs: an offline core is missing there.
    uint32_t precision = 0;  // Of PEBS.
    bool branches = false;
    uint64_t mem_loads = 0;  // That event's code.
    bool needs_aux = false;
    size_t counters = 4;
  };

  // Sapphire Rapids, with PEBS and LBR.
  static Machine Intel();
  // Alder Lake. Here and on ARM, CPU 0 is big and all others are little.
  static Machine IntelHybrid();
  static Machine Amd(int major, int minor);
  static Machine ArmBigLittle(int major, int minor);
  // Its hypervisor shows Intel's events, but neither PEBS nor LBR.
  static Machine Virtual();
  // That one, but its counters never interrupt.
  static Machine Silent();

  Vendor vendor = Vendor::kIntel;
  std::pair<int, int> kernel = {6, 12};
  std::vector<Cores> cores;
  bool fires = true;
  int paranoid = -1;  // As it applies to the caller.
  bool runs_mediated_guest = false;
};

// Answers perf_event_open as that machine's kernel would. Each rule names the kernel function that has it.
// One thread at a time.
class MachineModel {
 public:
  // What an accepted event is: a descriptor that does nothing, or a software event that really samples.
  enum class Backing { kNone, kSoftware };

  explicit MachineModel(Machine machine, Backing backing = Backing::kNone);

  EventDirectories directories() const { return {root_ / "pmus", {}, root_ / "sysctls"}; }
  EventOpener opener() {
    return [this](const OpenRequest& request) { return Open(request); };
  }
  void SetMaxSampleRate(uint64_t rate);
  // Hardware events only.
  const std::vector<OpenRequest>& accepted() const { return accepted_; }

 private:
  void Put(const std::string& path, const std::string& content) const;
  int Open(const OpenRequest& request);
  int CheckPolicy(const OpenRequest& request) const;
  int CheckHardware(const OpenRequest& request) const;
  int CheckCores(const Machine::Cores& cores, const OpenRequest& request) const;
  int CheckIbs(const OpenRequest& request) const;

  const Machine machine_;
  const Backing backing_;
  TempDir root_;
  uint64_t max_sample_rate_ = 0;
  std::vector<OpenRequest> accepted_;
  std::map<int, std::vector<uint64_t>>
      groups_;  // The hardware events' configs, by their leader's descriptor.
};

inline constexpr uint32_t kIbsOpType = 11;
inline constexpr uint64_t kMemLoadsAux = 0x8203;

}  // namespace ptop
