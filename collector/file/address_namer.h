#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "base/note.h"
#include "collector/modules/module_catalog.h"
#include "collector/modules/resolve_options.h"
#include "hists/profile_store.h"
#include "hists/stacks/profile.h"

namespace ptop {

// Names the code of another tool's profile that has only addresses. It finds binaries as for another
// machine's recording: by build id, or on the user's word under --symfs. It keeps them open, for lines and
// inlined frames.
class AddressNamer {
 public:
  explicit AddressNamer(const ResolveOptions& options);

  // Gives a note for each module that stays nameless.
  std::vector<Note> Name(Profile& profile);

 private:
  FileModule* ModuleFor(const Names& names, ModuleId id);
  std::optional<FrameId> NamedFrame(const Names& from, FrameId bare, bool is_caller, Names& to);

  ProfileStore unused_store_{
      {}, StoreOptions()};  // Modules intern into a store, but only their binaries are asked.
  const ModuleEnvironment environment_;
  const RecordOrigin origin_;
  ModuleCatalog catalog_;
  Process process_{0};
  absl::flat_hash_map<ModuleId, Mapping> mappings_;
};

}  // namespace ptop
