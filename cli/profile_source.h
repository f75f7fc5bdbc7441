#pragma once

#include <string>

#include "hists/source.h"

namespace ptop {

// A finished profile, such as a pprof file holds.
class ProfileSource : public Source {
 public:
  ProfileSource(const Profile& profile, std::string title, HistogramOptions options);

  Histograms& histograms() override { return histograms_; }
  SourceState State() override { return {.title = title_}; }
  Status Refresh() override { return OkStatus(); }
  Status CanServe(const Query& query) const override;

 private:
  Histograms histograms_;
  std::string title_;
  bool has_threads_ = false;
  bool has_cpus_ = false;
};

}  // namespace ptop
