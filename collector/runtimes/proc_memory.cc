#include "collector/runtimes/proc_memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

namespace ptop {

int ProcMemory::Open(int tid) {
  memory_.Reset(open(fmt::format("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC));
  return memory_.valid() ? 0 : errno;
}

bool ProcMemory::Read(uint64_t address, std::span<std::byte> bytes) {
  constexpr size_t kPage = 4096;
  if (ration_ <= 0 || address < kPage || address > INT64_MAX) return false;
  ration_ -= static_cast<int64_t>(1 + bytes.size() / kPage);
  return pread(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         static_cast<ssize_t>(bytes.size());
}

}  // namespace ptop
