#pragma once

#include <string_view>
#include <utility>

#include "formats/profile_file.h"

namespace ptop {

// As `ptop report` reads a file, gzipped or not.
inline StatusOr<Profile> FromPprof(std::string_view bytes) {
  ASSIGN_OR_RETURN(ProfileFile file, ReadProfileFile(bytes, "the file"));
  if (file.format != ProfileFile::Format::kPprof) return Failure("it is {}", file.FormatName());
  return std::move(file.profile);
}

}  // namespace ptop
