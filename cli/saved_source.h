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
  Status CanServe(const Query& query) const override;

 private:
  ProfileStore store_;
  std::string title_;
  bool has_threads_ = false;
  bool has_cpus_ = false;
};

}  // namespace ptop
