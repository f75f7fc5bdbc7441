#include "collector/events/pmu.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/text.h"
#include "collector/proc/cpu_list.h"
#include "collector/proc/kernel_files.h"

namespace ptop {
namespace {

__u64* ConfigWordNamed(std::string_view name, perf_event_attr& attr) {
  if (name == "config") return &attr.config;
  if (name == "config1") return &attr.config1;
  return name == "config2" ? &attr.config2 : nullptr;
}

std::vector<std::string> PmuFileNames(const std::string& directory) {
  std::vector<std::string> names;
  for (const std::string& path : PathsMatching(directory + "/*")) {
    // A dot marks an alias's scale or unit.
    if (BaseName(path).find('.') == std::string_view::npos) names.emplace_back(BaseName(path));
  }
  return names;
}

}  // namespace

std::vector<std::string> Pmu::Aliases() const { return PmuFileNames(directory + "/events"); }

std::optional<std::string> Pmu::AliasTerms(std::string_view alias) const {
  for (const std::string& known : Aliases()) {
    if (Lowercase(known) == Lowercase(alias)) return ReadKernelText(directory + "/events/" + known);
  }
  return std::nullopt;
}

Status Pmu::SetField(std::string_view field, uint64_t value, perf_event_attr& attr) const {
  if (__u64* whole = ConfigWordNamed(field, attr)) {
    *whole = value;
    return OkStatus();
  }
  // A format reads `config:0-7,32-35`.
  const std::optional<std::string> format = ReadKernelText(fmt::format("{}/format/{}", directory, field));
  if (!format) {
    std::vector<std::string> terms = PmuFileNames(directory + "/format");
    terms.insert(terms.end(), {"config", "period", "freq", "name"});
    return UsageError("{} has no term or event '{}'; its terms are {}", name, field, fmt::join(terms, ", "));
  }
  const size_t colon = format->find(':');
  __u64* word = ConfigWordNamed(format->substr(0, colon), attr);
  const std::optional<std::vector<int>> bits = ParseCpuList(format->substr(colon + 1));
  if (!word || !bits || bits->empty() || bits->back() > 63) {
    return Failure("ptop cannot set the term '{}' of {}, whose format is '{}'", field, name, *format);
  }
  for (const int bit : *bits) {
    *word = (*word & ~(uint64_t{1} << bit)) | (value & 1) << bit;
    value >>= 1;
  }
  if (value != 0) return UsageError("the value of '{}' does not fit its {} bits", field, bits->size());
  return OkStatus();
}

std::vector<Pmu> ReadPmus(const std::string& directory) {
  std::vector<Pmu> pmus;
  for (const std::string& path : PathsMatching(directory + "/*")) {
    const std::optional<int64_t> type = ReadKernelNumber(path + "/type");
    if (!type) continue;
    const std::optional<std::string> cores = ReadKernelText(path + "/cpus");
    const std::string cpus = cores ? *cores : ReadKernelText(path + "/cpumask").value_or("");
    pmus.push_back({.name = std::string(BaseName(path)),
                    .directory = path,
                    .type = static_cast<uint32_t>(*type),
                    .cpus = ParseCpuList(cpus).value_or(std::vector<int>()),
                    .of_cores = cores.has_value()});
  }
  std::set<int> listed;
  for (const Pmu& pmu : pmus) {
    if (pmu.of_cores) listed.insert(pmu.cpus.begin(), pmu.cpus.end());
  }
  for (Pmu& pmu : pmus) {
    if (pmu.of_cores) pmu.listed_cores.assign(listed.begin(), listed.end());
  }
  return pmus;
}

}  // namespace ptop
