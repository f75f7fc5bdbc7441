#include "collector/proc/online_cpus.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "collector/proc/cpu_list.h"

namespace ptop {

OnlineCpus::OnlineCpus() : list_(open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC)) {}

std::vector<int> OnlineCpus::Read() const {
  std::array<char, 4096> text;
  const size_t size = std::max<ssize_t>(pread(list_.get(), text.data(), text.size(), 0), 0);
  std::vector<int> cpus = ParseCpuList({text.data(), size}).value_or(std::vector<int>());
  if (!cpus.empty()) return cpus;
  // Some containers have no sysfs.
  cpus.resize(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

}  // namespace ptop
