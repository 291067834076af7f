#include "views/fields.hpp"
#include "commands/commands.hpp"
#include "formats/json_object.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

Json field_json(const Field& field) {
  Json::Array aliases;
  if (!field.alias.empty()) aliases.push_back({Value(std::string(field.alias))});
  return JsonObject()
      .add("name", field.name)
      .add("aliases", std::move(aliases))
      .add("scope", name_of(field.scope))
      .add("group", field.group)
      .add("type", name_of(field.type()))
      .add("unit", symbol_of(field.unit))
      .add("help", field.help)
      .add("identifier", field.is(identifier))
      .add("moving", field.is(moving))
      .done();
}

int run_fields(const Arguments& arguments) {
  if (arguments.has(option::json)) {
    print(JsonObject("gpufacts.fields", 1).add("fields", json_array(field_table, field_json)).done());
  } else {
    print(fields_view(is_terminal(standard_output) ? Style::of(standard_output).width : 1000));
  }
  return 0;
}

}  // namespace

Command fields_command() {
  return {"fields", "List every field's name, type, unit and meaning", {option::json}, run_fields};
}

}  // namespace gpufacts
