#include "collector/records/pinned_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/perf_event.h>

#include <cerrno>
#include <utility>

#include "base/hash.h"

namespace ptop {

bool PinnedFiles::OnMapping(int pid, uint64_t time, Bytes record) {
  constexpr size_t kMostPins = 64;
  ByteReader body(record);
  body.Take(sizeof(perf_event_header) + 32);  // Then process, thread, address, length and offset.
  const Bytes file = body.Take(24);           // Device, inode and generation.
  body.Take(8);
  const std::string_view path = body.CString();
  if (pid <= 0 || !path.starts_with('/') || path.starts_with("//")) return true;
  const uint64_t hash = HashBytes(file.data(), file.size(), 0);
  uint64_t& seen = seen_[hash % seen_.size()];
  if (seen == hash) return true;
  if (pid != pinned_pid_) {
    const auto pin_of = [pid](const char* link) {
      return UniqueFd(open(fmt::format("/proc/{}/{}", pid, link).c_str(), O_PATH | O_CLOEXEC));
    };
    Pin pin{pid, time, pin_of("exe"), pin_of("root")};
    if (!pin.root.valid()) return errno != ENOENT && errno != ESRCH;
    pinned_pid_ = pid;
    const std::lock_guard lock(mutex_);
    if (pins_.size() < kMostPins) pins_.push_back(std::move(pin));
  }
  seen = hash;
  return true;
}

void PinnedFiles::OnExec(int pid) {
  if (pid == pinned_pid_) pinned_pid_ = -1;
  const std::lock_guard lock(mutex_);
  for (Pin& pin : pins_) pin.is_before_exec |= pin.pid == pid;
}

std::vector<UniqueFd> PinnedFiles::Of(int pid, Kind kind) const {
  const std::lock_guard lock(mutex_);
  std::vector<UniqueFd> copies;
  for (auto pin = pins_.rbegin(); pin != pins_.rend(); ++pin) {
    if (pin->pid != pid || (kind == Kind::kRoot && pin->is_before_exec)) continue;
    UniqueFd copy(fcntl((kind == Kind::kRoot ? pin->root : pin->program).get(), F_DUPFD_CLOEXEC, 0));
    if (copy.valid()) copies.push_back(std::move(copy));
  }
  return copies;
}

void PinnedFiles::ReleaseBefore(uint64_t time) {
  // Closing the last hold on a mount can take long, so it is done without the lock.
  std::vector<Pin> released;
  const std::lock_guard lock(mutex_);
  for (; !pins_.empty() && pins_.front().time < time; pins_.pop_front())
    released.push_back(std::move(pins_.front()));
}

}  // namespace ptop
