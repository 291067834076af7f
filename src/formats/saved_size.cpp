#include "formats/saved_size.hpp"

#include "formats/saved_limits.hpp"

namespace gpufacts {
namespace {

struct DocumentCounts {
  std::size_t values = 0;
  std::size_t table_rows = 0;

  void add(const Json& json) {
    ++values;
    if (const auto* array = json.as<Json::Array>()) {
      for (const Json& item : *array) add(item);
    } else if (const auto* object = json.as<Json::Object>()) {
      for (const auto& [key, value] : *object) {
        const auto* rows = key.text() == "rows" ? value.as<std::int64_t>() : nullptr;
        if (rows != nullptr) table_rows += static_cast<std::size_t>(*rows);
        add(value);
      }
    }
  }
};

}  // namespace

bool can_be_read_again(const Json& document) {
  DocumentCounts counts;
  counts.add(document);
  // A line end follows it.
  return counts.values <= most_nodes && counts.table_rows <= most_table_rows &&
         json_size(document, Layout::compact_rows) < largest_document;
}

}  // namespace gpufacts
