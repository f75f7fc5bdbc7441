#pragma once

#include <string>

#include "hists/profile_source.h"

namespace ptop {

// A finished profile, such as a pprof file holds.
class SavedSource : public ProfileSource {
 public:
  SavedSource(const Profile& profile, std::string title, StoreOptions options);

  ProfileStore& store() override { return store_; }
  SourceState State() override { return {.title = title_}; }
  Status Refresh() override { return OkStatus(); }

 private:
  const Needs& provided() const override { return provided_; }
  Status Provide(const SortKey& key) override;

  ProfileStore store_;
  std::string title_;
  Needs provided_{.stacks = true, .threads = false, .cpus = false, .cgroups = true};
};

}  // namespace ptop
