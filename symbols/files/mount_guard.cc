#include "symbols/files/mount_guard.h"

#include <sys/sysmacros.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "symbols/files/file_agent.h"

namespace ptop {
namespace {

constexpr std::chrono::milliseconds kMountPatience{500};
constexpr std::chrono::milliseconds kSlowMountPatience{2000};
constexpr size_t kMostLateMounts = 64;

Status StalledMountStatus() { return absl::UnavailableError("its file system does not answer"); }

// The idle agents, and the mounts that have missed a deadline.
class MountLedger {
 public:
  // A stalled mount should cost one timeout, whichever thread meets it, so all share this one record. It is
  // never destroyed, because other threads may use it during exit.
  static MountLedger& OfProcess() {
    static auto* const ledger = new MountLedger;
    return *ledger;
  }

  // Nothing while the mount is stalled.
  std::optional<std::chrono::milliseconds> PatienceWith(dev_t device) {
    const std::lock_guard lock(mutex_);
    const auto late = late_.find(device);
    if (late == late_.end()) return kMountPatience;
    std::erase_if(late->second, [](const auto& agent) { return agent->HasFinished(); });
    if (!late->second.empty()) return std::nullopt;
    return kSlowMountPatience;
  }

  std::unique_ptr<FileAgent> Borrow() {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [](const auto& agent) { return agent->HasFinished(); });
    if (idle_.empty()) return FileAgent::Start();
    std::unique_ptr<FileAgent> agent = std::move(idle_.back());
    idle_.pop_back();
    return agent;
  }

  void Return(std::unique_ptr<FileAgent> agent) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(agent));
  }

  void NoteLate(dev_t device, std::unique_ptr<FileAgent> agent) {
    const std::lock_guard lock(mutex_);
    if (late_.size() >= kMostLateMounts) {
      std::erase_if(late_,
                    [](const auto& mount) { return mount.second.empty() || mount.second[0]->HasFinished(); });
    }
    late_[device].push_back(std::move(agent));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<FileAgent>> idle_;
  std::map<dev_t, std::vector<std::unique_ptr<FileAgent>>> late_;  // With the agents that still wait.
};

StatusOr<FileReply> AskThroughAgent(int fd, dev_t device, const FileRequest& request, std::byte* buffer,
                                    UniqueFd& found) {
  MountLedger& ledger = MountLedger::OfProcess();
  const std::optional<std::chrono::milliseconds> patience = ledger.PatienceWith(device);
  if (!patience) return StalledMountStatus();
  // An idle agent may end just as it is asked.
  for (int attempt = 0; attempt < 3; ++attempt) {
    std::unique_ptr<FileAgent> agent = ledger.Borrow();
    if (!agent) return Failure("cannot start a process to read it: {}", ErrnoText(errno));
    FileReply reply;
    const FileAgent::Outcome outcome = agent->Ask(fd, request, *patience, reply, found);
    if (outcome == FileAgent::Outcome::kGone) continue;
    if (outcome == FileAgent::Outcome::kLate) {
      ledger.NoteLate(device, std::move(agent));
      return StalledMountStatus();
    }
    if (reply.size > 0) std::memcpy(buffer, agent->buffer(), reply.size);
    ledger.Return(std::move(agent));
    return reply;
  }
  return Failure("the process that reads it was killed");
}

// Requests to a disk of this machine have no deadline, however slow it is.
bool IsLocalDisk(dev_t device) {
  if (major(device) == 0) return false;
  // FUSE can serve a block device too.
  const std::string connection =
      fmt::format("/sys/fs/fuse/connections/{}", major(device) << 20 | minor(device));
  return access(connection.c_str(), F_OK) != 0;
}

}  // namespace

StatusOr<FileReply> AskMount(int fd, dev_t device, const FileRequest& request, std::byte* buffer,
                             UniqueFd* found) {
  UniqueFd unwanted;
  UniqueFd& result = found ? *found : unwanted;
  FileReply reply;
  if (IsLocalDisk(device)) {
    reply = PerformFileRequest(fd, request, buffer, result);
    reply.local = true;
  } else {
    ASSIGN_OR_RETURN(reply, AskThroughAgent(fd, device, request, buffer, result));
  }
  if (reply.error != 0) return StatusOfFileError(reply.error);
  return reply;
}

bool IsMountStalled(dev_t device) { return !MountLedger::OfProcess().PatienceWith(device); }

Status StatusOfFileError(int error) {
  if (error == ENOENT || error == ENOTDIR) return absl::NotFoundError(ErrnoText(error));
  if (error == EACCES || error == EPERM) return absl::PermissionDeniedError(ErrnoText(error));
  return Failure("{}", ErrnoText(error));
}

}  // namespace ptop
