#include "cli/logging.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace ptop {

void StartLogging() {
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("ptop", std::make_shared<spdlog::sinks::stderr_sink_mt>()));
  spdlog::set_pattern("%n: %v");
}

void SetVerboseLogging(bool verbose) {
  spdlog::set_level(verbose ? spdlog::level::debug : spdlog::level::info);
}

}  // namespace ptop
