#include "files/gzip.hpp"

#include <zlib.h>

#include <array>
#include <gpufacts/error.hpp>
#include <memory>
#include <utility>

#include "base/format.hpp"
#include "formats/saved_text.hpp"

namespace gpufacts {
namespace {

class Unpacker {
 public:
  explicit Unpacker(ByteSource source) : source_(std::move(source)), is_packed_(starts_a_member()) {
    constexpr int with_gzip_header = 16;
    if (is_packed_ && inflateInit2(&stream_, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker() {
    if (is_packed_) inflateEnd(&stream_);
  }

  std::string_view next() {
    if (!is_packed_) return unread_.empty() ? source_() : std::exchange(unread_, {});
    while (!has_ended_) {
      if (const std::string_view bytes = inflate_some(); !bytes.empty()) return bytes;
    }
    return {};
  }

 private:
  // A pipe may give the signature in two halves.
  bool starts_a_member() {
    if (unread_.size() < gzip_signature.size()) {
      start_ = std::string(unread_);
      for (std::string_view more; start_.size() < gzip_signature.size() && !(more = source_()).empty();) start_ += more;
      unread_ = start_;
    }
    return unread_.starts_with(gzip_signature);
  }

  std::string_view inflate_some() {
    if (unread_.empty()) unread_ = source_();
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(unread_.data()));
    stream_.avail_in = static_cast<uInt>(unread_.size());
    stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
    stream_.avail_out = static_cast<uInt>(block_.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    unread_.remove_prefix(unread_.size() - stream_.avail_in);
    if (status == Z_STREAM_END) {
      // nvidia-bug-report.sh packs each section on its own, and joins them.
      has_ended_ = !starts_a_member();
      const std::size_t size = block_.size() - stream_.avail_out;
      inflateReset(&stream_);
      return {block_.data(), size};
    }
    if (status == Z_BUF_ERROR)
      throw Error(ErrorCode::bad_input, "the gzip data is cut off. To read what is there, pipe it through zcat");
    if (status != Z_OK) {
      throw Error(ErrorCode::bad_input,
                  formatted("the gzip data is damaged ({})", stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    return {block_.data(), block_.size() - stream_.avail_out};
  }

  ByteSource source_;
  std::string start_;
  std::string_view unread_;
  const bool is_packed_;
  bool has_ended_ = false;
  z_stream stream_{};
  std::array<char, 65536> block_{};
};

}  // namespace

ByteSource unpacked(ByteSource bytes) {
  return [unpacker = std::make_shared<Unpacker>(std::move(bytes))] { return unpacker->next(); };
}

}  // namespace gpufacts
