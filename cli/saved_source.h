#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hists/profile_source.h"

namespace ptop {

// A finished profile, such as a pprof file holds.
class SavedSource : public ProfileSource {
 public:
  struct Extras {
    std::vector<Note> notes;
    std::shared_ptr<const void> binaries;  // Keeps open the files that its modules' inspectors read.
  };

  SavedSource(const Profile& profile, std::string title, StoreOptions options, Extras extras = {});

  ProfileStore& store() override { return store_; }
  SourceState State() override { return {.title = title_, .notes = extras_.notes}; }
  Status Refresh() override { return OkStatus(); }

 private:
  const Needs& provided() const override { return provided_; }
  Status Provide(const SortKey& key) override;

  Extras extras_;
  ProfileStore store_;
  std::string title_;
  Needs provided_{.stacks = true, .threads = false, .cpus = false, .cgroups = true};
};

}  // namespace ptop
