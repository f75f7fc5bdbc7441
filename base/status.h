#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <string>
#include <utility>

namespace ptop {

using absl::OkStatus;
using absl::Status;
using absl::StatusOr;

// Messages are shown to users as they are: they name the cause and the remedy.

// Ends ptop with exit status 1.
template <typename... Args>
Status Failure(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(fmt::format(format, std::forward<Args>(args)...));
}

// Ends ptop with exit status 2.
template <typename... Args>
Status UsageError(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

inline bool IsUsageError(const Status& status) { return absl::IsInvalidArgument(status); }
inline std::string MessageOf(const Status& status) { return std::string(status.message()); }

// The C library's words for an errno value.
std::string ErrnoText(int error);

}  // namespace ptop

#define RETURN_IF_ERROR(expression)                                                          \
  do {                                                                                       \
    if (::ptop::Status ptop_status_ = (expression); !ptop_status_.ok()) return ptop_status_; \
  } while (false)

#define PTOP_JOIN_EXPANDED(a, b) a##b
#define PTOP_JOIN(a, b) PTOP_JOIN_EXPANDED(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)                                            \
  auto PTOP_JOIN(result_, __LINE__) = (expression);                                     \
  if (!PTOP_JOIN(result_, __LINE__).ok()) return PTOP_JOIN(result_, __LINE__).status(); \
  target = *std::move(PTOP_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
