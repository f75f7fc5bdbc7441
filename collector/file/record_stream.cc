#include "collector/file/record_stream.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "collector/file/file_limits.h"
#include "collector/file/record_types.h"
#include "collector/records/raw_record.h"

namespace ptop {

// All of a file's compressed pieces are one zstd stream, and a record can span pieces.
class ZstdExpander {
 public:
  explicit ZstdExpander(size_t files) : output_([this](std::span<std::byte> out) { return Expand(out); }) {
    const uint64_t window = std::min(kMaxZstdWindowBytes, kMaxZstdWindowsBytes / files);
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, static_cast<int>(std::bit_width(window)) - 1);
  }
  ZstdExpander(const ZstdExpander&) = delete;

  // The piece must last until the output has run dry.
  void Feed(Bytes piece) {
    piece_ = {piece.data(), piece.size(), 0};
    allowance_ += piece.size() * kMaxExpansion;
  }
  ByteInput& output() { return output_; }

  // A record takes longer than its few bytes would, so it counts for more.
  Status ChargeForRecord() { return Charge(kMaxExpansion / kMaxRecordsPerCompressedByte); }

 private:
  Status Charge(uint64_t bytes) {
    if (bytes > allowance_) {
      return Failure("the data expands by more than the limit of {} to 1, as no real recording does",
                     kMaxExpansion);
    }
    allowance_ -= bytes;
    return OkStatus();
  }

  StatusOr<size_t> Expand(std::span<std::byte> out) {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    // zstd takes repeated calls that get nowhere for an error.
    while (output.pos == 0 && (piece_.pos < piece_.size || may_hold_more_)) {
      const size_t result = ZSTD_decompressStream(context_.get(), &output, &piece_);
      if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return Failure("its compression needs more memory than the limit; record with a lower level of -z");
      if (ZSTD_isError(result)) return Failure("cannot decompress the data: {}", ZSTD_getErrorName(result));
      may_hold_more_ = output.pos == output.size;
    }
    RETURN_IF_ERROR(Charge(output.pos));
    return output.pos;
  }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer piece_{};
  bool may_hold_more_ = false;
  uint64_t allowance_ = kFreeExpansionBytes;
  BufferedInput output_;
};

RecordStream::RecordStream(std::unique_ptr<ByteInput> input, uint64_t offset, bool swap, size_t files)
    : input_(std::move(input)), offset_(offset), files_(files), swap_(swap) {}
RecordStream::RecordStream(RecordStream&&) noexcept = default;
RecordStream::~RecordStream() = default;

Status RecordStream::status() const {
  RETURN_IF_ERROR(input_->status());
  return status_;
}

std::optional<FramedRecord> RecordStream::Next() {
  std::optional<FramedRecord> record = expander_ ? NextExpanded() : std::nullopt;
  from_expander_ = record.has_value();
  if (!record && status_.ok()) record = NextStored();
  return status_.ok() ? record : std::nullopt;
}

std::optional<FramedRecord> RecordStream::Frame(ByteInput& input) {
  const Bytes start = input.Peek(sizeof(perf_event_header));
  if (start.size() < sizeof(perf_event_header)) return std::nullopt;
  const perf_event_header header = HeaderOf(start, swap_);
  if (header.size < sizeof header) {
    status_ = Failure("a record claims a size of {} bytes; the file is damaged", header.size);
    return std::nullopt;
  }
  const Bytes bytes = input.Peek(header.size);
  if (bytes.size() < header.size) return std::nullopt;
  return FramedRecord{bytes, header.type, offset_};
}

std::optional<FramedRecord> RecordStream::NextExpanded() {
  const std::optional<FramedRecord> record = Frame(expander_->output());
  if (!record) {
    status_.Update(expander_->output().status());
    return std::nullopt;
  }
  expander_->output().Skip(record->bytes.size());
  status_ = record->type == kRecordCompressed || record->type == kRecordCompressed2
                ? Failure("compressed data holds compressed data, which perf never writes")
                : expander_->ChargeForRecord();
  return record;
}

std::optional<FramedRecord> RecordStream::NextStored() {
  const uint64_t skipped = std::exchange(stored_to_skip_, 0);
  if (!input_->Skip(skipped)) {
    cut_ = true;
    return std::nullopt;
  }
  offset_ += skipped;
  const std::optional<FramedRecord> record = Frame(*input_);
  if (!record) {
    cut_ |= !input_->Peek(1).empty() || (expander_ && !expander_->output().Peek(1).empty());
    return std::nullopt;
  }
  stored_to_skip_ = record->bytes.size();
  if (record->type < kFirstToolRecord) return record;
  ByteReader body(record->bytes.subspan(sizeof(perf_event_header)), swap_);
  // These two are followed by a payload that their size leaves out.
  if (record->type == kRecordTracingData) stored_to_skip_ += body.U32();
  if (record->type == kRecordAuxTrace) stored_to_skip_ += std::min<uint64_t>(body.U64(), INT64_MAX);
  if (record->type == kRecordCompressed || record->type == kRecordCompressed2) {
    if (!expander_) expander_ = std::make_unique<ZstdExpander>(files_);
    expander_->Feed(record->type == kRecordCompressed ? body.rest() : body.Take(body.U64()));
  }
  if (!body.ok()) status_ = Failure("a {} record is shorter than its fields", RecordTypeName(record->type));
  return record;
}

}  // namespace ptop
