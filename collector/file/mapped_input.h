#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "collector/file/byte_input.h"

namespace ptop {

// A part of a regular file, which must stay open. Where it can be, it is mapped: most of a recording is stack
// bytes that nothing reads, and copying them costs several times what mapping does. About `resident_bytes` of
// it stay in memory. A file that shrinks meanwhile gives zeros and an error. Only the calling thread may use
// the input and its views.
std::unique_ptr<ByteInput> OpenFileRange(int fd, uint64_t offset, uint64_t size, size_t resident_bytes);

}  // namespace ptop
