#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "collector/modules/address_space.h"
#include "collector/modules/processes.h"
#include "collector/modules/resolve_options.h"
#include "symbols/binary.h"
#include "symbols/files/target_file.h"

namespace ptop {

// Searches the places where a mapping's file may be. A wrong name is worse than none, so if there is no build
// id to check, a file needs other evidence, such as its inode. Resolver thread only.
class BinaryFinder {
 public:
  using Root = std::shared_ptr<const TargetRoot>;
  // Returns whether the file is the right one, which ends the search.
  using Taker = absl::FunctionRef<bool(std::shared_ptr<TargetFile>)>;

  BinaryFinder(const ResolveOptions& options, const RecordOrigin& origin);

  // The build id that the mapping's file must have, or empty.
  std::string ExpectedBuildId(const MappedFile& file) const;
  // Offers files, likeliest first. If none is taken, the error says why: `not found`, `permission denied`,
  // `aborted` if another file has taken its place, or `unavailable`, which may pass.
  Status Search(const Process& process, const Mapping& mapping, Taker take) const;
  DebugSearch DebugSearchFor(const Process& process, const MappedFile& file) const;
  // The vdso has no file, but every process of one ABI has the same.
  StatusOr<std::string> VdsoImage(const Process& process, const Mapping& mapping) const;
  // Null if the process, and its parent too, cannot be looked into.
  Root RootOf(const Process& process) const;
  bool has_symfs() const { return symfs_ != nullptr; }

 private:
  enum class Evidence {
    kBuildIdOnly,
    kKernelsLink,  // To the mapping's own file, unless the process has since mapped another there.
    kProcessView,  // The inode, as the process itself finds it.
    kOutsideView,  // The inode, by a path that may mean another file to the process.
    kUsersWord,
  };
  class Attempts;

  Root OwnRootOf(const Process& process) const;
  void SearchLive(const Process& process, const Mapping& mapping, Attempts& attempts) const;
  void SearchRecorded(const MappedFile& file, Attempts& attempts) const;

  const RecordOrigin& origin_;
  Root host_;
  Root symfs_;
  Root build_id_cache_;
};

// Where an Android recording's library is on a developer's machine, by $NDK_ROOT, $APP_PLATFORM, $APK_PATH
// and $APP_ABI. Empty if they do not say.
std::string AndroidLibraryPath(std::string_view recorded_path, Arch arch);

}  // namespace ptop
