#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hists/profile_source.h"

namespace ptop {

// The sum of finished sources: events by name, stacks by content, and durations.
class MergedSource : public ProfileSource {
 public:
  // For reading a part, of which only the stacks are wanted.
  static StoreOptions OptionsOfPart(StoreOptions whole);

  // Empties the parts' stores.
  MergedSource(std::vector<std::unique_ptr<ProfileSource>> parts, StoreOptions options);

  ProfileStore& store() override { return *store_; }
  SourceState State() override { return state_; }
  Status Refresh() override { return OkStatus(); }

 private:
  const Needs& provided() const override { return provided_; }
  Status Provide(const SortKey& key) override;

  std::vector<std::unique_ptr<ProfileSource>> parts_;  // They keep binaries open, for lines and annotation.
  std::optional<ProfileStore> store_;
  SourceState state_;
  Needs provided_{.threads = false, .cpus = false};
};

}  // namespace ptop
