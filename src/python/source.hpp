#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace gpufacts::python {

/// Empty where it cannot be read.
std::string read_source_file(const std::string& file);

/// The source files of a program, each as it was when it was first asked for.
class Sources {
 public:
  using Reader = std::function<std::string(const std::string& file)>;

  explicit Sources(Reader read = read_source_file) : read_(std::move(read)) {}

  /// Fit to show: without its indent and its secrets. Empty where it cannot be read.
  std::string line(const std::string& file, std::int64_t number);
  /// The line itself, and up to so many that surely ran just before it, the nearest first.
  std::vector<std::string> lines_leading_to(const std::string& file, std::int64_t number, std::int64_t most);
  /// The lines that open the loops around it in its function, the outermost first. It may be one itself.
  std::vector<std::int64_t> loops_around(const std::string& file, std::int64_t number);

 private:
  struct File {
    std::string text;
    std::vector<std::string_view> lines;
  };

  const File& file_named(const std::string& file);

  Reader read_;
  std::map<std::string, File> files_;
  std::size_t bytes_ = 0;
};

}  // namespace gpufacts::python
