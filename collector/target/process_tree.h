#pragma once

#include <cstdint>

namespace ptop {

// Sends SIGTERM to a process and its descendants, and SIGKILL to those that are left after `patience_nanos`.
// It is for a tree that has no process group of its own. One that has left the tree, as a daemon does, is
// spared.
void EndProcessTree(int root, uint64_t patience_nanos);

}  // namespace ptop
