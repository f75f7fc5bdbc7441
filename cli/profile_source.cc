#include "cli/profile_source.h"

namespace ptop {
namespace {

std::vector<EventDescription> DescriptionsIn(const Profile& profile) {
  std::vector<EventDescription> descriptions;
  descriptions.reserve(profile.events.size());
  for (const Profile::Event& event : profile.events) descriptions.push_back(event.description);
  return descriptions;
}

}  // namespace

ProfileSource::ProfileSource(const Profile& profile, std::string title, HistogramOptions options)
    : histograms_(DescriptionsIn(profile), std::move(options)), title_(std::move(title)) {
  histograms_.Add(profile);
  histograms_.EndInterval(0);
}

}  // namespace ptop
