#include "formats/check_json.hpp"

#include "base/secrets.hpp"
#include "formats/json_object.hpp"
#include "formats/json_part.hpp"

namespace gpufacts::health {
namespace {

Json check_json(const Check& check) {
  return JsonObject()
      .add("id", check.id)
      .add_or_null("gpu", check.gpu)
      .add("result", name_of(check.verdict))
      .add("ignored", check.is_ignored)
      .add("evidence", check.evidence)
      .add_or_null("advice", unless_empty(check.advice))
      .done();
}

Json machine_json(const MachineChecks& machine) {
  return JsonObject()
      .add_or_null("file", machine.file)
      .add_or_null("host", machine.host)
      .add("result", machine.error ? "error" : name_of(verdict_of(machine.checks)))
      .add_or_null("error", machine.error)
      .add("checks", json_array(machine.checks, check_json))
      .done();
}

Verdict verdict_in(const JsonPart& result) {
  for (const Verdict verdict : {Verdict::skip, Verdict::pass, Verdict::warn, Verdict::fail}) {
    if (result.as<std::string>("text") == name_of(verdict)) return verdict;
  }
  result.refuse("must be pass, warn, fail or skip");
}

}  // namespace

Json to_json(const std::vector<Check>& checks, const Outline& machine) {
  return JsonObject("gpufacts.check", 1)
      .add("result", name_of(verdict_of(checks)))
      .add_or_null("gpu_model", unless_empty(machine.gpu_model))
      .add_or_null("gpu_count", machine.gpu_count)
      .add_or_null("driver_version", unless_empty(machine.driver_version))
      .add_or_null("active_rdma_ports", machine.active_rdma_ports)
      .add("checks", json_array(checks, check_json))
      .done();
}

Json to_json(const std::vector<MachineChecks>& machines) {
  return JsonObject("gpufacts.checks", 1)
      .add("result", has_errors(machines) ? "error" : name_of(verdict_of(machines)))
      .add("machines", json_array(machines, machine_json))
      .done();
}

Outline outline_from_json(const Json& document) {
  const JsonPart verdict(document, "the verdict");
  const auto text = [&](std::string_view key) { return verdict.find(key) ? verdict[key].as<std::string>("text") : ""; };
  const auto count = [&](std::string_view key) {
    return verdict.find(key) ? std::optional<std::int64_t>(verdict[key].whole<std::uint16_t>()) : std::nullopt;
  };
  return {text("gpu_model"), count("gpu_count"), text("driver_version"), count("active_rdma_ports")};
}

std::vector<Check> checks_from_json(const Json& document) {
  std::vector<Check> checks;
  for (const JsonPart& item : JsonPart(document, "the verdict")["checks"].items()) {
    const auto text = [&](std::string_view key) {
      return item[key].is_null() ? "" : item[key].as<std::string>("text");
    };
    checks.push_back(
        {{verdict_in(item["result"]), mask_secrets(text("evidence")), text("advice")},
         text("id"),
         item["gpu"].is_null() ? std::nullopt : std::optional<std::int64_t>(item["gpu"].whole<std::uint16_t>()),
         item["ignored"].as<bool>("true or false")});
  }
  if (checks.empty()) throw Error(ErrorCode::bad_input, "the verdict holds no check");
  return checks;
}

}  // namespace gpufacts::health
