#pragma once

#include <optional>

#include "model/fields.hpp"

namespace gpufacts::smi {

/// The reason, if the text is one of nvidia-smi's words for having no value.
std::optional<Missing> refusal_in(std::string_view text);
/// A field's value from an element's text, such as "700.00 W".
Reading<Value> value_in(std::string_view text, const Field& field);

}  // namespace gpufacts::smi
