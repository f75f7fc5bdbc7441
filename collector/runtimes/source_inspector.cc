#include "collector/runtimes/source_inspector.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "collector/proc/proc_files.h"
#include "collector/proc/task_status.h"
#include "symbols/dwarf/source_text.h"
#include "symbols/files/target_file.h"

namespace ptop {
namespace {

class SourceInspector : public CodeInspector {
 public:
  SourceInspector(std::shared_ptr<const TargetRoot> root, std::filesystem::path directory, FileReader owner,
                  int64_t started_epoch_nanos)
      : root_(std::move(root)),
        directory_(std::move(directory)),
        owner_(owner),
        started_(started_epoch_nanos) {}

  std::vector<SourceFrame> FramesAt(ElfAddress /*address*/) override { return {}; }
  StatusOr<std::vector<Instruction>> Disassemble(ElfAddress /*start*/, uint64_t /*size*/,
                                                 const DisassemblyOptions& /*options*/) override {
    return Failure("it has only source");
  }
  StatusOr<std::vector<std::string>> ReadSource(const std::string& file) override {
    const std::string path = directory_ / file;
    const bool is_trusted = owner_.user == 0 || owner_.user == geteuid();
    ASSIGN_OR_RETURN(const std::shared_ptr<TargetFile> source,
                     TargetFile::Open(root_.get(), path, is_trusted ? nullptr : &owner_));
    if (started_ != 0 && source->facts().modified_nanos > started_)
      return Failure("{} has changed since the program started", path);
    return LinesOfSource(*source, path);
  }

 private:
  const std::shared_ptr<const TargetRoot> root_;
  const std::filesystem::path directory_;
  const FileReader owner_;
  const int64_t started_;  // Zero if it is not known.
};

}  // namespace

std::shared_ptr<CodeInspector> MakeSourceInspector(int tid) {
  StatusOr<std::shared_ptr<const TargetRoot>> root = TargetRoot::Open(fmt::format("/proc/{}/root", tid));
  const std::optional<TaskStatus> status = ReadTaskStatus(tid);
  if (!root.ok() || !status) return nullptr;
  std::error_code ignored;
  return std::make_shared<SourceInspector>(
      *std::move(root), std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", tid), ignored),
      FileReader{status->file_owner, status->file_group}, StartEpochNanos(tid));
}

}  // namespace ptop
