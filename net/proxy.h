#pragma once

#include <optional>

#include "base/status.h"
#include "net/url.h"

namespace ptop {

// The proxy that http_proxy, https_proxy, all_proxy and no_proxy choose for `url`, as they do for curl.
// One that is not a plain HTTP proxy is an error, so that nothing goes around it.
StatusOr<std::optional<Url>> ProxyFromEnvironment(const Url& url);

}  // namespace ptop
