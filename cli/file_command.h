#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/input_file.h"
#include "cli/options/view_options.h"
#include "cli/output/view_plan.h"
#include "collector/resolve/resolver.h"

namespace ptop {

// What report and diff share: the options of perf report, and reading a file by them.
class FileCommand : public Command {
 public:
  std::vector<OptionGroup> Options() override;
  Status ReadConfig(const Arguments& arguments) override;

 protected:
  virtual std::vector<Option> OwnOptions() { return {}; }

  StatusOr<InputFile> OpenInput(const std::string& path);
  SourceTraits TraitsOf(const InputFile& input) const;
  StatusOr<std::unique_ptr<ProfileSource>> Read(InputFile& input, const ViewPlan& plan) const;
  StatusOr<std::unique_ptr<ProfileSource>> ReadMerged(std::span<InputFile> inputs,
                                                      const ViewPlan& plan) const;

  ViewSettings settings_{.dialect = Dialect::kReport};

 private:
  ResolveOptions resolve_;
  bool force_ = false;
  std::string time_window_;
  std::optional<bool> branch_mode_;
};

}  // namespace ptop
