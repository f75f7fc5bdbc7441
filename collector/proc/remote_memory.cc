#include "collector/proc/remote_memory.h"

#include <sys/uio.h>

#include <algorithm>

namespace ptop {

size_t ReadRemoteMemory(int tid, uint64_t address, std::span<std::byte> bytes) {
  if (address > UINTPTR_MAX) return 0;
  const iovec local{bytes.data(), bytes.size()};
  const iovec remote{reinterpret_cast<void*>(static_cast<uintptr_t>(address)), bytes.size()};
  return std::max<ssize_t>(process_vm_readv(tid, &local, 1, &remote, 1, 0), 0);
}

}  // namespace ptop
