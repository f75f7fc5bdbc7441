#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "cli/options/option.h"

namespace ptop {

// A command line, taken apart but not yet applied, so that configuration files can go first.
struct Arguments {
  struct Setting {
    const Option* option = nullptr;
    std::string value;
  };
  std::vector<Setting> settings;  // In the order typed.
  std::vector<std::string> operands;

  // The value that the option of this name was last given.
  std::optional<std::string> Last(std::string_view name) const;
  Status Apply() const;
};

enum class OperandStyle {
  kAmongOptions,
  kCommandLine,  // The first operand ends the options.
};

// Has perf's habits: -F99, -ag, --opt=v and --opt v, --no-X, and unique prefixes of long names.
// The result points into `groups`.
StatusOr<Arguments> ParseArguments(const std::vector<std::string>& words,
                                   const std::vector<OptionGroup>& groups, OperandStyle style);

}  // namespace ptop
