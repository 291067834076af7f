#include "files/gzip.hpp"

#include <zlib.h>

#include <array>
#include <gpufacts/error.hpp>
#include <memory>

#include "base/format.hpp"
#include "formats/saved_text.hpp"

namespace gpufacts {

std::string unpacked(std::string bytes, std::size_t most_bytes) {
  if (!bytes.starts_with(gzip_signature)) return bytes;
  constexpr int with_gzip_header = 16;
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  if (inflateInit2(&stream, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);

  std::string text;
  std::array<char, 65536> block;
  while (text.size() <= most_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    text.append(block.data(), block.size() - stream.avail_out);
    if (status == Z_STREAM_END) {
      // nvidia-bug-report.sh packs each section on its own, and joins them.
      if (!std::string_view(bytes).substr(bytes.size() - stream.avail_in).starts_with(gzip_signature)) break;
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      throw Error(ErrorCode::bad_input, "the gzip data is cut off. To read what is there, pipe it through zcat");
    } else if (status != Z_OK) {
      throw Error(ErrorCode::bad_input,
                  formatted("the gzip data is damaged ({})", stream.msg != nullptr ? stream.msg : zError(status)));
    }
  }
  return text;
}

}  // namespace gpufacts
