#pragma once

#include <string>
#include <vector>

#include "cli/options/arguments.h"
#include "cli/options/call_graph_spec.h"
#include "daemon/daemon.h"

namespace ptop {

// The daemon's settings, and the options and configuration keys that set them.
class DaemonConfig {
 public:
  // The configuration file, and over it the command line. Each call reads the file anew.
  static StatusOr<DaemonSettings> Load(const Arguments& arguments);

  // They write into this object.
  std::vector<OptionGroup> Options();

 private:
  OptionGroup ServiceOptions();
  std::vector<OptionGroup> FleetKeys();
  Status ReadFile(const Arguments& arguments, const std::vector<OptionGroup>& options);

  DaemonSettings settings_;
  CallGraphSpec call_graph_;
};

}  // namespace ptop
