#include "formats/snapshot_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "driver/descriptor.hpp"
#include "driver/files.hpp"
#include "formats/saved_text.hpp"
#include "formats/snapshot_json.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view recorded_h100 =
#include "h100.json.inc"
    ;

std::string read_all(int file) {
  std::string bytes;
  std::array<char, 65536> block;
  while (const ssize_t got = read(file, block.data(), block.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error(ErrorCode::bad_input, error_text(errno));
    bytes.append(block.data(), static_cast<std::size_t>(got));
    if (bytes.size() > largest_file)
      throw Error(ErrorCode::bad_input, "it is larger than 64 MiB, the most that gpufacts reads");
  }
  return bytes;
}

std::string read_path(const std::string& path) {
  if (path == "-") return read_all(STDIN_FILENO);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw Error(ErrorCode::bad_input, error_text(errno));
  return read_all(file.number());
}

void mark_what_is_absent(Snapshot& snapshot) {
  const FieldSet every_field = FieldSet::all_but(live);
  for (Gpu& gpu : snapshot.gpus) {
    if (gpu.processes == Reason::not_read) gpu.processes = Reason::not_in_file;
    for (Gpu& instance : gpu.mig) {
      if (instance.processes == Reason::not_read) instance.processes = Reason::not_in_file;
    }
  }
  snapshot.for_each_record(
      [&](Scope scope, Record& record) { record.fill(scope, every_field, {Reason::not_in_file}); });
}

}  // namespace

Snapshot parse_snapshot(std::string bytes) {
  const std::string text = decode_saved_text(std::move(bytes));
  if (trim(text).empty()) throw Error(ErrorCode::bad_input, "it is empty");
  if (!trim(text).starts_with('{'))
    throw Error(ErrorCode::bad_input, "it is not a gpufacts snapshot. `gpufacts snapshot` writes one");
  Snapshot snapshot = snapshot_from_json(parse_json(text));
  mark_what_is_absent(snapshot);
  return snapshot;
}

Snapshot load_snapshot(const std::string& path) {
  try {
    return parse_snapshot(read_path(path));
  } catch (const Error& error) {
    throw Error(error.code(), formatted("cannot read {}: {}", path == "-" ? "standard input" : path, error.what()));
  }
}

Snapshot demo_snapshot() { return parse_snapshot(std::string(recorded_h100)); }

}  // namespace gpufacts
