#include "base/log.h"

#include <spdlog/spdlog.h>

#include <array>

#include "base/safe_text.h"

namespace ptop {

void LogLine(LogLevel level, std::string_view line) {
  static constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                         spdlog::level::err};
  spdlog::log(kLevels.at(static_cast<size_t>(level)), "{}", SafeText(line));
}

}  // namespace ptop
