#include "symbols/code_reader.h"

#include "base/log.h"
#include "symbols/code/disassembler.h"
#include "symbols/dwarf/source_index.h"
#include "symbols/dwarf/source_text.h"

namespace ptop {

CodeReader::CodeReader(const Binary& binary) : files_(binary.files()), is_vdso_(binary.is_vdso()) {}
CodeReader::~CodeReader() = default;

void CodeReader::CatchUp() {
  const int generation = files_->generation();
  if (std::exchange(generation_, generation) == generation) return;
  tried_sources_ = false;
  sources_.reset();
  tables_.reset();
}

std::vector<SourceFrame> CodeReader::FramesAt(ElfAddress address) {
  CatchUp();
  if (!std::exchange(tried_sources_, true)) {
    StatusOr<std::unique_ptr<SourceIndex>> opened = SourceIndex::Open(*files_);
    if (!opened.ok())
      Log(LogLevel::kDebug, "no lines for {}: {}", files_->search().path, MessageOf(opened.status()));
    sources_ = std::move(opened).value_or(nullptr);
  }
  return sources_ ? sources_->FramesAt(address) : std::vector<SourceFrame>();
}

StatusOr<std::vector<Instruction>> CodeReader::Disassemble(ElfAddress start, uint64_t size,
                                                           const DisassemblyOptions& options) {
  CatchUp();
  if (!tables_) tables_ = std::make_unique<BinaryTables>(files_, is_vdso_);
  return DisassembleRange(*files_->binary(), *tables_, {start, size}, options);
}

StatusOr<std::vector<std::string>> CodeReader::ReadSource(const std::string& file) {
  return ReadSourceLines(*files_, sources_.get(), file);
}

}  // namespace ptop
