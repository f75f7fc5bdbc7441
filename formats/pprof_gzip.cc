#include "formats/pprof_gzip.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "formats/pprof.h"

namespace ptop {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;

z_stream GzipStreamOver(std::string_view bytes) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  return stream;
}

}  // namespace

std::string Gzip(std::string_view bytes) {
  z_stream stream = GzipStreamOver(bytes);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, deflateEnd);
  std::string output(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  return output;
}

StatusOr<std::string> Gunzip(std::string_view bytes, size_t limit) {
  z_stream stream = GzipStreamOver(bytes);
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, inflateEnd);
  std::string output;
  std::array<char, 65536> block;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_BUF_ERROR) return Failure("its compressed data is cut short; copy the file again");
    if (result != Z_OK && result != Z_STREAM_END) {
      return Failure("its compressed data is damaged ({}); copy the file again",
                     stream.msg ? stream.msg : zError(result));
    }
    const size_t count = block.size() - stream.avail_out;
    if (count > limit - output.size()) {
      return Failure("it is larger than the limit of {} MiB once decompressed; profile a shorter time",
                     limit >> 20);
    }
    output.append(block.data(), count);
    if (result != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return output;
    // Two profiles joined with cat would decode as one with the wrong names.
    return Failure("there is more data after its end; give one profile in each file");
  }
}

}  // namespace ptop
