#include "collector/events/model_events.h"

#include <perfmon/pfmlib_perf_event.h>

#include "base/distribution.h"
#include "base/loaded_library.h"

namespace ptop {
namespace {

// Its tables are large, and few runs need them.
struct PfmLibrary {
  LoadedLibrary library{"libpfm.so.4"};
  PTOP_LOADED_FUNCTION(library, pfm_initialize);
  PTOP_LOADED_FUNCTION(library, pfm_strerror);
  PTOP_LOADED_FUNCTION(library, pfm_get_os_event_encoding);
  PTOP_LOADED_FUNCTION(library, pfm_get_pmu_info);
  PTOP_LOADED_FUNCTION(library, pfm_get_event_info);
  PTOP_LOADED_FUNCTION(library, pfm_get_event_attr_info);
  PTOP_LOADED_FUNCTION(library, pfm_get_event_next);
};

void AddModelEvent(const PfmLibrary& pfm, const pfm_pmu_info_t& pmu, int index,
                   std::vector<ModelEvent>& events) {
  pfm_event_info_t event{};
  event.size = sizeof event;
  if (pfm.pfm_get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event) != PFM_SUCCESS) return;
  const std::string name = fmt::format("{}::{}", pmu.name, event.name);
  const size_t before = events.size();
  for (int number = 0; number < event.nattrs; ++number) {
    pfm_event_attr_info_t mask{};
    mask.size = sizeof mask;
    if (pfm.pfm_get_event_attr_info(index, number, PFM_OS_PERF_EVENT_EXT, &mask) == PFM_SUCCESS &&
        mask.type == PFM_ATTR_UMASK) {
      events.push_back({name + ":" + mask.name, mask.desc});
    }
  }
  if (events.size() == before) events.push_back({name, event.desc});
}

}  // namespace

StatusOr<perf_event_attr> EncodeModelEvent(const std::string& name) {
  const PfmLibrary pfm;
  if (!pfm.library.status().ok())
    return Failure("the kernel does not name it, and the CPU model's own events need libpfm4; {}",
                   HowToInstall({"libpfm4", "libpfm"}));
  if (pfm.pfm_initialize() != PFM_SUCCESS) return absl::NotFoundError("");
  perf_event_attr attr{};
  attr.size = sizeof attr;
  pfm_perf_encode_arg_t request{};
  request.attr = &attr;
  request.size = sizeof request;
  const int result = pfm.pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                                   PFM_OS_PERF_EVENT_EXT, &request);
  if (result == PFM_ERR_NOTFOUND) return absl::NotFoundError("");
  if (result != PFM_SUCCESS) return UsageError("{}; `ptop list` shows what exists", pfm.pfm_strerror(result));
  return attr;
}

std::vector<ModelEvent> ModelEvents() {
  std::vector<ModelEvent> events;
  const PfmLibrary pfm;
  if (!pfm.library.status().ok() || pfm.pfm_initialize() != PFM_SUCCESS) return events;
  for (int number = PFM_PMU_NONE; number < PFM_PMU_MAX; ++number) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (pfm.pfm_get_pmu_info(static_cast<pfm_pmu_t>(number), &pmu) != PFM_SUCCESS) continue;
    if (!pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE) continue;
    for (int index = pmu.first_event; index != -1; index = pfm.pfm_get_event_next(index)) {
      AddModelEvent(pfm, pmu, index, events);
    }
  }
  return events;
}

}  // namespace ptop
