#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "base/byte_reader.h"
#include "base/status.h"

namespace ptop {

// Bytes that are read once, from start to end.
class ByteInput {
 public:
  virtual ~ByteInput() = default;

  // The next `size` bytes, or fewer at the end or after an error. Valid until the next call, or if the input
  // is mapped, for its life.
  virtual Bytes Peek(size_t size) = 0;
  // False if fewer were left.
  virtual bool Skip(uint64_t size) = 0;
  virtual Status status() const = 0;
  virtual bool mapped() const { return false; }
  // Says that a view of a mapped input is about to be read, so that the input can bound its resident pages.
  virtual void WillRead(Bytes /*view*/) {}
};

// Takes its bytes from a function. Holds one buffer, which is larger than any record.
class BufferedInput : public ByteInput {
 public:
  // Returns how many bytes it wrote. After zero it may be called again, and have more.
  using Fill = std::function<StatusOr<size_t>(std::span<std::byte>)>;

  explicit BufferedInput(Fill fill) : fill_(std::move(fill)) {}

  Bytes Peek(size_t size) override;
  bool Skip(uint64_t size) override;
  Status status() const override { return status_; }

 private:
  static constexpr size_t kBufferBytes = size_t{256} << 10;

  bool Refill();

  Fill fill_;
  // Left unwritten, so that a short input takes few pages.
  std::unique_ptr<std::byte[]> buffer_{new std::byte[kBufferBytes]};
  size_t begin_ = 0;
  size_t end_ = 0;
  Status status_;
};

// Up to `out.size()` bytes from a place in a file. Fewer only at its end.
StatusOr<size_t> ReadFileRange(int fd, uint64_t offset, std::span<std::byte> out);

}  // namespace ptop
