#include "formats/run_diff_json.hpp"

#include "formats/json_object.hpp"

namespace gpufacts {

Json to_json(const RunComparison& comparison) {
  const auto texts = [](const std::vector<std::string>& all) {
    return json_array(all, [](const std::string& text) { return Json{Value(text)}; });
  };
  const auto figure_json = [](const FigureChange& figure) {
    return JsonObject()
        .add("name", figure.key)
        .add_or_null("before", figure.before)
        .add_or_null("after", figure.after)
        .done();
  };
  const auto changes = [&](const std::vector<TimeChange>& rows, std::string_view group_key) {
    return json_array(rows, [&](const TimeChange& row) {
      JsonObject object;
      object.add(group_key, row.group);
      if (!row.file.empty()) object.add("file", row.file).add("line", row.line);
      if (!row.name.empty()) object.add(row.file.empty() ? "name" : "source", row.name);
      const double factor = comparison.is_per_step ? 1 : 100;
      return object.add("before", factor * row.before).add("after", factor * row.after).done();
    });
  };
  return JsonObject("gpufacts.run_diff", 1)
      .add("equal", comparison.is_equal)
      .add("figures", json_array(comparison.figures, figure_json))
      .add("unit", std::string(comparison.is_per_step ? "s" : "%"))
      .add("classes", changes(comparison.classes, "class"))
      .add("kernels", changes(comparison.kernels, "class"))
      .add("causes", changes(comparison.causes, "cause"))
      .add("lines", changes(comparison.lines, "cause"))
      .add("findings.gone", texts(comparison.findings_gone))
      .add("findings.new", texts(comparison.findings_new))
      .add("notes", texts(comparison.notes))
      .done();
}

}  // namespace gpufacts
