#include "formats/html/page_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/safe_text.h"
#include "base/text.h"
#include "formats/html/page_event.h"
#include "hists/stacks/provenance.h"

namespace ptop {
namespace {

// A page is for others to read, so it does not say where a file was.
std::string PageNameOf(const Provenance& provenance) {
  std::string_view name = provenance.name;
  while (name.ends_with('/')) name.remove_suffix(1);
  return SafeText(BaseName(name));
}

std::string PageBaselineText(const Profile& baseline) {
  const std::string name = PageNameOf(baseline.provenance);
  const std::string about = ProvenanceText(baseline.provenance, baseline.start_epoch_nanos);
  return name.empty() || about.empty() ? name + about : fmt::format("{} ({})", name, about);
}

nlohmann::json PageHeading(const Profile& profile, const PageOptions& options) {
  const Profile* baseline = options.baseline;
  Provenance provenance = profile.provenance;
  const std::vector<std::string> filters = std::exchange(provenance.filters, {});
  std::string title = PageNameOf(provenance);
  if (title.empty()) title = SafeText(options.title.empty() ? provenance.subject : options.title);
  if (title == SafeText(provenance.subject)) provenance.subject.clear();
  return {{"title", title},
          {"about", ProvenanceText(provenance, profile.start_epoch_nanos)},
          {"filters", SafeText(fmt::format("{}", fmt::join(filters, " and ")))},
          {"compared", baseline != nullptr},
          {"baseline", baseline == nullptr ? "" : PageBaselineText(*baseline)}};
}

}  // namespace

std::string PageData(ProfileStore& store, const Query& query, const PageOptions& options) {
  const Profile profile = store.Export(query);
  const PageInput input{store, query, profile, options};
  PageFunctions functions(options.baseline != nullptr, query.name_style);
  nlohmann::json page = PageHeading(profile, options);
  nlohmann::json& events = page["events"];
  for (size_t index = 0; index < profile.events.size(); ++index) {
    const Profile::Event& event = profile.events[index];
    if (!event.stacks.empty() || event.counts.lost != 0 || event.counts.dropped != 0)
      events.push_back(PageEvent(input, index, functions));
  }
  if (events.empty() && !profile.events.empty()) events.push_back(PageEvent(input, 0, functions));
  if (events.empty()) {
    ProfileStore nothing({EventDescription()}, {});
    events.push_back(PageEvent({nothing, query, nothing.Export(query), {}}, 0, functions));
  }
  page["functions"] = functions.Json();
  return page.dump();
}

}  // namespace ptop
