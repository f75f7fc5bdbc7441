#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "hists/stacks/profile.h"

namespace ptop {

// A finished profile, as a file held it.
struct ProfileFile {
  enum class Format { kPprof, kFolded, kPerfScript };

  Format format = Format::kPprof;
  Profile profile;
  std::vector<std::string> notes;   // What the reader had to leave out, or to assume.
  bool has_bare_addresses = false;  // Another tool left some code for its readers to name.

  std::string_view FormatName() const;
};

// Tells the format by content, gzipped or not. For one that ptop does not read, the error names it and says
// how to convert it. `name` is the file's, for errors.
StatusOr<ProfileFile> ReadProfileFile(std::string_view bytes, const std::string& name);
// Whether it failed for that, rather than for damage.
inline bool IsOtherFormat(const Status& status) { return absl::IsUnimplemented(status); }

}  // namespace ptop
