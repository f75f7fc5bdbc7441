#include "base/status.h"

#include <system_error>

namespace ptop {

std::string ErrnoText(int error) { return std::generic_category().message(error); }

}  // namespace ptop
