#pragma once

#include <string>

#include "collector/file/file_header.h"

namespace ptop {

// For --header, as safe text.
std::string DescribeHeader(const FileHeader& header);

}  // namespace ptop
