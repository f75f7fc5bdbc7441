#include "collector/file/byte_input.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace ptop {

bool BufferedInput::Refill() {
  if (!status_.ok()) return false;
  // What is left keeps its alignment, so that the decoder need not copy.
  const size_t shift = begin_ - begin_ % sizeof(uint64_t);
  std::memmove(buffer_.get(), buffer_.get() + shift, end_ - shift);
  begin_ -= shift;
  end_ -= shift;
  const StatusOr<size_t> added = fill_({buffer_.get() + end_, kBufferBytes - end_});
  status_ = added.status();
  end_ += added.value_or(0);
  return added.value_or(0) != 0;
}

Bytes BufferedInput::Peek(size_t size) {
  while (end_ - begin_ < size && Refill()) {
  }
  return {buffer_.get() + begin_, std::min(size, end_ - begin_)};
}

bool BufferedInput::Skip(uint64_t size) {
  while (size > end_ - begin_) {
    size -= end_ - begin_;
    begin_ = end_;
    if (!Refill()) return false;
  }
  begin_ += size;
  return true;
}

StatusOr<size_t> ReadFileRange(int fd, uint64_t offset, std::span<std::byte> out) {
  size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fd, &out[done], out.size() - done, offset + done));
    if (count < 0) return Failure("{}", ErrnoText(errno));
    if (count == 0) break;
    done += count;
  }
  return done;
}

}  // namespace ptop
