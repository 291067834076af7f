#include "terminal/output.hpp"

#include <limits>

#include "base/format.hpp"

namespace gpufacts {

bool print(std::string_view text) { return write_output(handle_of(standard_output), text, "standard output"); }

bool print(const Page& page) { return print(Style::of(standard_output).render(page)); }

bool print(const Json& document) { return print(json_text(document) + "\n"); }

int columns_for_rows() {
  return is_terminal(standard_output) ? Style::of(standard_output).width : std::numeric_limits<int>::max();
}

void tell(std::string_view message, std::string_view advice) {
  tell_with_details(message, advice.empty() ? std::vector<std::string>() : std::vector{std::string(advice)});
}

void tell_with_details(std::string_view message, const std::vector<std::string>& details) {
  Page page{Line("gpufacts: ", Tone::warning).add(message)};
  for (const std::string& detail : details) page.push_back(Line("  ").add(detail));
  write_to_standard_error(Style::of(standard_error).render(page));
}

void tell_with_time(std::string_view message, WallTime time) { tell(formatted("{} {}", utc_timestamp(time), message)); }

std::optional<OutputFile> result_file(const std::optional<std::string>& path) {
  if (!path) return std::nullopt;
  // A script may start the reader just after us.
  constexpr double seconds_for_a_reader = 2;
  return OutputFile(*path, deadline_in(seconds_for_a_reader));
}

bool save_result(const OutputFile& file, std::string_view contents) {
  std::string failure = formatted("cannot write {}: its reader has left", file.path());
  try {
    const bool was_beside = !file.path_beside().empty();
    const bool is_written = file.write(contents);
    if (!was_beside && !file.path_beside().empty()) {
      tell(formatted("another task has written {}, so this one's is {}", file.path(), file.path_beside()));
    }
    if (is_written) return true;
  } catch (const Error& error) {
    failure = error.what();
  }
  save_after_failure(file.path(), contents, failure);
  return false;
}

void save_after_failure(std::string_view intended_path, std::string_view contents, std::string_view failure) {
  const auto elsewhere = save_elsewhere(intended_path, contents);
  tell(failure, elsewhere ? "It is saved as " + *elsewhere : "Saving it elsewhere failed too.");
}

}  // namespace gpufacts
