#include "tests/collector/plan/machine_model.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "collector/proc/cpu_list.h"

namespace ptop {
namespace {

constexpr uint64_t kBigCoreMemLoads = 0x1cd;

bool Serves(const Machine::Cores& cores, int cpu) {
  const std::vector<int> cpus = ParseCpuList(cores.cpus).value_or(std::vector<int>());
  return cores.cpus.empty() || std::binary_search(cpus.begin(), cpus.end(), cpu);
}

}  // namespace

Machine Machine::Intel() {
  return {.cores = {{.pmu = "cpu",
                     .precision = 3,
                     .branches = true,
                     .mem_loads = kBigCoreMemLoads,
                     .needs_aux = true}}};
}

Machine Machine::IntelHybrid() {
  Cores big = Intel().cores[0];
  big.pmu = "cpu_core";
  big.cpus = "0";
  return {.cores = {big,
                    {.pmu = "cpu_atom",
                     .type = 10,
                     .cpus = "1-1023",
                     .precision = 3,
                     .branches = true,
                     .mem_loads = 0x5d0}}};
}

Machine Machine::Amd(int major, int minor) {
  return {.vendor = Vendor::kAmd, .kernel = {major, minor}, .cores = {{.pmu = "cpu"}}};
}

Machine Machine::ArmBigLittle(int major, int minor) {
  return {.vendor = Vendor::kArm,
          .kernel = {major, minor},
          .cores = {{.pmu = "armv8_cortex_a76", .type = 9, .cpus = "0"},
                    {.pmu = "armv8_cortex_a55", .type = 8, .cpus = "1-1023"}}};
}

Machine Machine::Virtual() {
  return {.cores = {{.pmu = "cpu", .mem_loads = kBigCoreMemLoads, .needs_aux = true}}};
}

Machine Machine::Silent() {
  Machine machine = Virtual();
  machine.fires = false;
  return machine;
}

MachineModel::MachineModel(Machine machine, Backing backing)
    : machine_(std::move(machine)), backing_(backing) {
  SetMaxSampleRate(100'000);
  Put("sysctls/perf_event_paranoid", std::to_string(machine_.paranoid));
  for (const Machine::Cores& cores : machine_.cores) {
    const std::string pmu = "pmus/" + cores.pmu;
    Put(pmu + "/type", std::to_string(cores.type));
    if (!cores.cpus.empty()) Put(pmu + "/cpus", cores.listed.empty() ? cores.cpus : cores.listed);
    Put(pmu + "/format/event", "config:0-7");
    if (cores.mem_loads == 0) continue;
    Put(pmu + "/format/umask", "config:8-15");
    Put(pmu + "/format/ldlat", "config1:0-15");
    Put(pmu + "/events/mem-loads",
        fmt::format("event={:#x},umask={:#x},ldlat=3", cores.mem_loads & 0xff, cores.mem_loads >> 8));
    if (cores.needs_aux) Put(pmu + "/events/mem-loads-aux", "event=0x03,umask=0x82");
  }
  if (machine_.vendor != Machine::Vendor::kAmd) return;
  Put("pmus/ibs_op/type", std::to_string(kIbsOpType));
  if (machine_.kernel >= std::pair(6, 14)) Put("pmus/ibs_op/format/swfilt", "config2:0");
}

void MachineModel::Put(const std::string& path, const std::string& content) const {
  for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1))
    mkdir((root_ / path.substr(0, slash)).c_str(), 0700);
  root_.Write(path, content + "\n");
}

void MachineModel::SetMaxSampleRate(uint64_t rate) {
  max_sample_rate_ = rate;
  Put("sysctls/perf_event_max_sample_rate", std::to_string(rate));
}

int MachineModel::Open(const OpenRequest& request) {
  const bool hardware = IsHardwareEvent(request.attr);
  if (const int error = CheckPolicy(request)) return -error;
  if (const int error = hardware ? CheckHardware(request) : 0) return -error;
  OpenRequest stand_in = request;
  if (hardware) {
    accepted_.push_back(request);
    stand_in.attr.type = PERF_TYPE_SOFTWARE;
    stand_in.attr.config = machine_.fires ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_EMULATION_FAULTS;
  }
  const int fd =
      backing_ == Backing::kSoftware ? OpenEventDirectly(stand_in) : open("/dev/null", O_RDONLY | O_CLOEXEC);
  groups_[fd].clear();
  if (hardware) groups_[request.group_fd < 0 ? fd : request.group_fd].push_back(request.attr.config);
  return fd;
}

int MachineModel::CheckPolicy(const OpenRequest& request) const {
  const perf_event_attr& attr = request.attr;
  // perf_copy_attr: branch records that name no level have those of their event.
  const uint64_t levels = attr.branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;
  const bool privileged_branches = (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) &&
                                   (levels == 0 ? !attr.exclude_hv : levels != PERF_SAMPLE_BRANCH_USER);
  // sys_perf_event_open
  if (machine_.paranoid > 1 && (privileged_branches || !attr.exclude_kernel)) return EACCES;
  if (attr.freq && attr.sample_freq > max_sample_rate_) return EINVAL;
  if (request.group_fd >= 0 && (attr.pinned || attr.exclusive)) return EINVAL;
  // find_get_context
  return machine_.paranoid > 0 && request.tid < 0 ? EACCES : 0;
}

// perf_init_event
int MachineModel::CheckHardware(const OpenRequest& request) const {
  const perf_event_attr& attr = request.attr;
  const bool amd = machine_.vendor == Machine::Vendor::kAmd;
  if (amd && attr.type == kIbsOpType) return CheckIbs(request);
  // forward_event_to_ibs
  if (amd && attr.precise_ip > 2) return EOPNOTSUPP;
  if (amd && attr.precise_ip > 0)
    return attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_CPU_CYCLES ? CheckIbs(request)
                                                                                      : ENOENT;
  const bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
  const uint64_t type = generic ? attr.config >> 32 : attr.type;
  // armpmu_register: PERF_PMU_CAP_EXTENDED_HW_TYPE is new in 6.6.
  if (generic && type != 0 && machine_.vendor == Machine::Vendor::kArm && machine_.kernel < std::pair(6, 6))
    return ENOENT;
  // x86_pmu_event_init, armpmu_event_init: a PMU takes only its own CPUs.
  for (const Machine::Cores& cores : machine_.cores) {
    if ((type == 0 || type == cores.type) && Serves(cores, request.cpu)) return CheckCores(cores, request);
  }
  return ENOENT;
}

int MachineModel::CheckCores(const Machine::Cores& cores, const OpenRequest& request) const {
  const perf_event_attr& attr = request.attr;
  // x86_pmu_hw_config
  if (machine_.vendor == Machine::Vendor::kIntel && attr.precise_ip > cores.precision) return EOPNOTSUPP;
  if (machine_.vendor == Machine::Vendor::kIntel && attr.precise_ip > 0 && attr.sample_period == 0)
    return EINVAL;
  // intel_pmu_setup_lbr_filter, amd_pmu_hw_config, armpmu_event_init
  if ((attr.sample_type & PERF_SAMPLE_BRANCH_STACK) && !cores.branches) return EOPNOTSUPP;
  // intel_pmu_hw_config
  const std::vector<uint64_t> group =
      request.group_fd < 0 ? std::vector<uint64_t>() : groups_.at(request.group_fd);
  if (cores.needs_aux && attr.config == cores.mem_loads && (attr.sample_type & PERF_SAMPLE_DATA_SRC) &&
      std::count(group.begin(), group.end(), kMemLoadsAux) == 0)
    return ENODATA;
  // validate_group
  if (group.size() >= cores.counters) return EINVAL;
  // mediated_pmu_account_event
  return machine_.runs_mediated_guest && !attr.exclude_guest ? EOPNOTSUPP : 0;
}

int MachineModel::CheckIbs(const OpenRequest& request) const {
  const perf_event_attr& attr = request.attr;
  // PERF_PMU_CAP_NO_EXCLUDE, and from 6.14 perf_ibs_init
  const bool filters = machine_.kernel >= std::pair(6, 14) && (attr.config2 & 1);
  if (attr.exclude_guest || attr.exclude_host || attr.exclude_idle) return EINVAL;
  if (!filters && (attr.exclude_user || attr.exclude_kernel || attr.exclude_hv)) return EINVAL;
  // find_get_context: it was perf_invalid_context.
  return request.tid >= 0 && machine_.kernel < std::pair(6, 2) ? EINVAL : 0;
}

}  // namespace ptop
