#include "arguments/command.hpp"

#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/typed_time.hpp"

namespace gpufacts {
namespace {

template <class Number, class Parse>
std::optional<Number> number_in_range(const Option& option, const std::optional<std::string>& text, Number least,
                                      Number most, std::string_view kind, Parse parse) {
  if (!text || (text->empty() && option.value_is_optional())) return std::nullopt;
  const std::optional<Number> number = parse(*text);
  if (number && *number >= least && *number <= most) return number;
  refuse_arguments(formatted("{} takes {} from {} to {}, not \"{}\"", option.name, kind, least, most, *text));
}

}  // namespace

std::vector<std::string> Option::choices() const {
  if (!contains(value, "|")) return {};
  const auto words = split(value, '|');
  return {words.begin(), words.end()};
}

std::optional<std::string> Arguments::text(const Option& option) const {
  const auto found = values.find(option.name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> Arguments::number(const Option& option, double least, double most) const {
  return number_in_range(option, text(option), least, most, "a number", parse_real);
}

std::optional<std::int64_t> Arguments::integer(const Option& option, std::int64_t least, std::int64_t most) const {
  return number_in_range(option, text(option), least, most, "a whole number",
                         [](std::string_view digits) { return parse_integer(digits); });
}

std::optional<WallTime> Arguments::time(const Option& option, WallTime now) const {
  try {
    return has(option) ? std::optional(parse_typed_time(*text(option), now)) : std::nullopt;
  } catch (const Error& error) {
    refuse_arguments(formatted("{} {}", option.name, error.what()));
  }
}

void Arguments::forbid_together(const Option& one, const Option& other) const {
  if (has(one) && has(other)) refuse_arguments(formatted("{} and {} cannot be used together", one.name, other.name));
}

void refuse_arguments(const std::string& why) { throw Error(ErrorCode::bad_input, why); }

}  // namespace gpufacts
