#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/byte_reader.h"
#include "base/status.h"
#include "collector/file/byte_input.h"

namespace ptop {

class ZstdExpander;

struct FramedRecord {
  Bytes bytes;
  uint32_t type = 0;
  uint64_t offset = 0;  // In the file; for a compressed record, that of the piece that ended it.
};

// Cuts one file's bytes into records. A compressed piece is followed by the records that it completes.
// Holds a buffer or two, and zstd's window.
class RecordStream {
 public:
  // `files` is how many are read side by side.
  RecordStream(std::unique_ptr<ByteInput> input, uint64_t offset, bool swap, size_t files = 1);
  RecordStream(RecordStream&&) noexcept;
  ~RecordStream();

  // Nothing at the end, or after an error. The bytes last until the next call, unless they are `lasting`.
  std::optional<FramedRecord> Next();
  // Whether the last record stays valid for the life of the stream.
  bool lasting() const { return input_->mapped() && !from_expander_; }

  // The reason is at `offset`.
  Status status() const;
  // The input ended inside a record.
  bool cut() const { return cut_; }
  uint64_t offset() const { return offset_; }

 private:
  std::optional<FramedRecord> NextExpanded();
  std::optional<FramedRecord> NextStored();
  std::optional<FramedRecord> Frame(ByteInput& input);

  std::unique_ptr<ByteInput> input_;
  std::unique_ptr<ZstdExpander> expander_;
  uint64_t offset_;
  size_t files_;
  uint64_t stored_to_skip_ = 0;
  bool swap_;
  bool from_expander_ = false;
  bool cut_ = false;
  Status status_;
};

}  // namespace ptop
