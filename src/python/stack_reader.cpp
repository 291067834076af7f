#include "python/stack_reader.hpp"

#include <boost/container_hash/hash.hpp>

#include <cstring>
#include <utility>

#include "base/text.hpp"

namespace gpufacts::python {
namespace {

// A list that changes under us may seem to have no end.
constexpr std::size_t most_interpreters = 64;
constexpr std::size_t most_threads = 1024;
constexpr std::size_t most_frames = 4096;
constexpr std::size_t most_items = 1U << 20U;

constexpr int attempts_at_a_stack = 4;
constexpr std::size_t most_known_codes = 8192;

constexpr std::size_t page_size = 4096;

constexpr std::uint8_t executing_state = 0;
constexpr std::uint8_t owned_by_thread = 0;
constexpr std::uint8_t active_status = 0x10;
/// Frames with this owner or a higher one only mark where C called Python.
constexpr std::uint8_t first_owner_without_code = 3;
/// 3.14 keeps a tag in the lowest bits of a frame's pointer to its code.
constexpr Address tag_bits = 3;
constexpr std::int64_t bytes_in_a_code_unit = 2;
/// CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR.
constexpr std::uint32_t generator_flags = 0x20U | 0x80U | 0x200U;

/// The start of a struct, read in one go.
template <std::size_t Size>
struct Bytes {
  std::array<std::byte, Size> all{};

  template <class Number = Address>
  [[nodiscard]] Number at(std::size_t offset) const {
    Number number{};
    std::memcpy(&number, &all.at(offset), sizeof number);
    return number;
  }
};

/// Frames mostly lie just above their callers, so a read takes in all of the page below, for the next ones.
class PageReader {
 public:
  explicit PageReader(const Runtime& runtime) : runtime_(runtime) {}

  /// Takes at most a page.
  bool read(Address address, std::span<std::byte> bytes) {
    if (address < start_ || address > end_ || bytes.size() > end_ - address) {
      start_ = address / page_size * page_size;
      end_ = address + bytes.size();
      if (!runtime_.read(start_, std::span(pages_).first(end_ - start_))) return false;
    }
    std::memcpy(bytes.data(), &pages_.at(address - start_), bytes.size());
    return true;
  }

 private:
  const Runtime& runtime_;
  Address start_ = 0;
  Address end_ = 0;
  std::array<std::byte, 2 * page_size> pages_;
};

template <class Character>
std::optional<std::string> as_utf8(const std::optional<std::vector<Character>>& characters) {
  if (!characters) return std::nullopt;
  // Python keeps a byte of a path that is no UTF-8 as a character from this range.
  constexpr char32_t escaped_bytes = 0xDC00;
  std::string text;
  for (const char32_t character : *characters) {
    if ((character & ~0xFFU) == escaped_bytes) {
      text += static_cast<char>(character - escaped_bytes);
    } else {
      append_character(text, character);
    }
  }
  return text;
}

}  // namespace

std::vector<Thread> StackReader::threads() const {
  const Layout& layout = runtime_.layout;
  std::vector<Thread> threads;
  Address interpreter = runtime_.number_at(runtime_.state + layout.runtime.first_interpreter);
  for (std::size_t count = 0; interpreter != 0 && count < most_interpreters; ++count) {
    Address state = runtime_.number_at(interpreter + layout.runtime.first_thread);
    for (; state != 0 && threads.size() < most_threads; state = runtime_.number_at(state + next_thread_offset)) {
      threads.push_back({.id = runtime_.number_at(state + layout.thread.id), .state = state});
    }
    interpreter = runtime_.number_at(interpreter + layout.runtime.next_interpreter);
  }
  return threads;
}

template <class Item>
std::optional<std::vector<Item>> StackReader::items_of(Address object, std::size_t offset) const {
  const std::size_t count = runtime_.number_at(object + length_offset);
  if (count > most_items) return std::nullopt;
  std::vector<Item> items(count);
  if (!runtime_.read(object + offset, std::as_writable_bytes(std::span(items)))) return std::nullopt;
  return items;
}

std::optional<std::string> StackReader::text_at(Address address) const {
  // From the lowest bit: two for interning, three for the bytes in a character, one for compact, and one for ASCII.
  const auto state = runtime_.number_at<std::uint8_t>(address + text_state_offset);
  const unsigned character_size = (state >> 2U) & 7U;
  const bool is_compact = (state & 0x20U) != 0;
  const bool is_ascii = (state & 0x40U) != 0;
  // Only a subclass of str keeps its characters elsewhere.
  if (!is_compact) return "";
  const std::size_t offset = is_ascii ? runtime_.layout.text.ascii : runtime_.layout.text.other;
  if (character_size == 1) return as_utf8(items_of<std::uint8_t>(address, offset));
  if (character_size == 2) return as_utf8(items_of<char16_t>(address, offset));
  return as_utf8(items_of<char32_t>(address, offset));
}

std::shared_ptr<const Code> StackReader::code_at(Address address) {
  const auto& offsets = runtime_.layout.code;
  Bytes<144> code;
  if (!runtime_.read(address, code.all) || code.at(type_offset) != runtime_.code_type) return nullptr;
  const auto first_line = code.at<std::uint32_t>(offsets.first_line);
  const CodeKey key{address, code.at(offsets.file), code.at(offsets.name), code.at(offsets.line_table), first_line};
  if (const auto known = codes_.find(key); known != codes_.end()) return known->second;

  const std::optional<std::string> file = text_at(code.at(offsets.file));
  const std::optional<std::string> name = text_at(code.at(offsets.name));
  const auto table = items_of<std::uint8_t>(code.at(offsets.line_table), bytes_offset);
  if (!file || !name || !table) return nullptr;
  // The interpreter's own code that cleans up after __init__ has that name for its file too.
  const bool has_file = !file->empty() && file != "__init__";
  const bool is_relative = !file->starts_with('/') && !file->starts_with('<');
  if (codes_.size() == most_known_codes) codes_.clear();
  return codes_[key] = std::make_shared<const Code>(
             Code{.file = has_file ? (is_relative ? folder_ + "/" : "") + *file : "",
                  .name = *name,
                  .lines = LineTable(*table, first_line, runtime_.layout.minor_version),
                  .is_generator = (code.at<std::uint32_t>(offsets.flags) & generator_flags) != 0});
}

Address StackReader::innermost_frame_of(const Thread& thread) const {
  const auto& offsets = runtime_.layout.thread;
  const Address address = runtime_.number_at(thread.state + offsets.frame);
  return offsets.frame_in_c_frame ? runtime_.number_at(address + *offsets.frame_in_c_frame) : address;
}

std::size_t StackReader::fingerprint_of(const Thread& thread, bool with_globals) const {
  const Layout& layout = runtime_.layout;
  std::size_t fingerprint = 0;
  std::array<char, page_size> bytes;
  const auto add = [&](Address address, std::size_t size) {
    if (size > bytes.size() || !runtime_.read(address, std::as_writable_bytes(std::span(bytes).first(size)))) return;
    boost::hash_combine(fingerprint, std::hash<std::string_view>()({bytes.data(), size}));
  };
  PageReader pages(runtime_);
  Bytes<112> frame;
  Address last_page = 0;
  Address address = innermost_frame_of(thread);
  for (std::size_t count = 0; address != 0 && count < most_frames; ++count, address = frame.at(layout.frame.previous)) {
    if (!pages.read(address, std::span(frame.all).first(layout.frame.status + 1))) break;
    if (layout.minor_version == 10) {
      add(address + layout.more.first_local, frame.at(length_offset) * sizeof(Address));
    } else if (frame.at<std::uint8_t>(layout.frame.status) != owned_by_thread) {
      continue;
    } else if (std::exchange(last_page, address / page_size) != address / page_size) {
      // Such frames lie on pages that only their thread writes to.
      add(last_page * page_size, page_size);
    }
    const Address globals = frame.at(layout.more.globals);
    if (with_globals && globals == frame.at(layout.more.locals)) add(globals + dict_version_offset, sizeof(Address));
  }
  return fingerprint;
}

bool StackReader::holds_gil(const Thread& thread) const {
  const Layout& layout = runtime_.layout;
  if (layout.minor_version < 12) return runtime_.number_at(runtime_.state + layout.more.gil) == thread.state;
  return (runtime_.number_at<std::uint8_t>(thread.state + layout.more.gil) & active_status) != 0;
}

std::int64_t StackReader::native_id_of(const Thread& thread) const {
  const std::size_t offset = runtime_.layout.more.native_id;
  return offset != 0 ? runtime_.number_at<std::int64_t>(thread.state + offset) : 0;
}

std::optional<std::int64_t> StackReader::second_argument_of(const Thread& thread, std::string_view end_of_file,
                                                            std::string_view function) {
  const Layout& layout = runtime_.layout;
  std::optional<std::int64_t> argument;
  Address frame = innermost_frame_of(thread);
  for (std::size_t count = 0; frame != 0 && count < most_frames; ++count) {
    const auto code = code_at(runtime_.number_at(frame + layout.frame.code) & ~tag_bits);
    if (code && code->name == function && code->file.ends_with(end_of_file)) {
      const Address number = runtime_.number_at(frame + layout.more.first_local + sizeof(Address)) & ~tag_bits;
      argument = runtime_.number_at<std::uint32_t>(number + first_digit_offset);
    }
    frame = runtime_.number_at(frame + layout.frame.previous);
  }
  return argument;
}

// The frames change far sooner than their code, so they are all read first.
std::optional<std::vector<RawFrame>> StackReader::read_frames(const Thread& thread) const {
  const Layout& layout = runtime_.layout;
  Address address = innermost_frame_of(thread);
  std::vector<RawFrame> frames;
  PageReader pages(runtime_);
  Bytes<112> frame;
  for (std::size_t count = 0; address != 0; address = frame.at(layout.frame.previous)) {
    const bool was_read = pages.read(address, std::span(frame.all).first(layout.frame.status + 1));
    if (!was_read || ++count > most_frames) return std::nullopt;
    const Address code = frame.at(layout.frame.code) & ~tag_bits;
    const auto status = frame.at<std::uint8_t>(layout.frame.status);
    if (layout.minor_version == 10) {
      if (status != executing_state) return std::nullopt;
      frames.push_back({.code = code, .instruction = frame.at<std::int32_t>(layout.frame.instruction)});
    } else if (status < first_owner_without_code) {
      const auto offset = static_cast<std::int64_t>(frame.at(layout.frame.instruction) - code - layout.code.bytecode);
      frames.push_back({.code = code, .instruction = offset / bytes_in_a_code_unit});
    }
  }
  return frames;
}

std::optional<std::vector<Frame>> StackReader::try_to_read_stack(const Thread& thread) {
  const std::optional<std::vector<RawFrame>> frames = read_frames(thread);
  if (!frames) return std::nullopt;
  std::vector<Frame> stack;
  for (auto frame = frames->rbegin(); frame != frames->rend(); ++frame) {
    const std::shared_ptr<const Code> code = code_at(frame->code);
    // A generator that has just yielded has let go of its caller.
    if (!code || (stack.empty() && code->is_generator)) return std::nullopt;
    if (!code->file.empty()) stack.push_back({.code = code, .line = code->lines.line_of(frame->instruction)});
  }
  return stack;
}

std::optional<std::vector<Frame>> StackReader::stack_of(const Thread& thread) {
  for (int attempt = 0; attempt < attempts_at_a_stack; ++attempt) {
    if (auto stack = try_to_read_stack(thread)) return stack;
  }
  return std::nullopt;
}

}  // namespace gpufacts::python
