#include "collector/modules/binary_inspector.h"

#include <mutex>

#include "symbols/code_reader.h"

namespace ptop {
namespace {

class BinaryInspector : public CodeInspector {
 public:
  explicit BinaryInspector(const Binary& binary) : reader_(binary) {}

  std::vector<SourceFrame> FramesAt(ElfAddress address) override {
    const std::lock_guard lock(mutex_);
    return reader_.FramesAt(address);
  }

  StatusOr<std::vector<Instruction>> Disassemble(ElfAddress start, uint64_t size,
                                                 const DisassemblyOptions& options) override {
    const std::lock_guard lock(mutex_);
    return reader_.Disassemble(start, size, options);
  }

  StatusOr<std::vector<std::string>> ReadSource(const std::string& file) override {
    const std::lock_guard lock(mutex_);
    return reader_.ReadSource(file);
  }

 private:
  std::mutex mutex_;
  CodeReader reader_;
};

}  // namespace

std::shared_ptr<CodeInspector> MakeInspector(const Binary& binary) {
  return std::make_shared<BinaryInspector>(binary);
}

}  // namespace ptop
