#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

namespace ptop {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Hands a line to spdlog's default logger. Lines quote names from profiled programs, so they are made safe.
void LogLine(LogLevel level, std::string_view line);

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  LogLine(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ptop
