#include "formats/check_json.hpp"

#include "formats/json_object.hpp"

namespace gpufacts::health {

Json to_json(const std::vector<Check>& checks) {
  const auto check_json = [](const Check& check) {
    return JsonObject()
        .add("id", check.id)
        .add_or_null("gpu", check.gpu)
        .add("result", name_of(check.verdict))
        .add("evidence", check.evidence)
        .add_or_null("advice", check.advice.empty() ? std::nullopt : std::optional(check.advice))
        .done();
  };
  return JsonObject("gpufacts.check", 1)
      .add("result", name_of(verdict_of(checks)))
      .add("checks", json_array(checks, check_json))
      .done();
}

}  // namespace gpufacts::health
