#include "top/view.hpp"

namespace gpufacts::top {

View::View(const Scene& scene, const Choices& choices, int columns, int lines)
    : scene_(scene), columns_(columns), lines_(lines) {
  lay_out(choices);
}

void View::lay_out(const Choices& choices) {
  opened_ = choices.has_opened_the_host ? std::optional(scene_.only(choices.host)) : std::nullopt;
  frame_ = layout(opened_ ? *opened_ : scene_, choices, columns_, lines_);
}

void View::press(char32_t key, Choices& choices) {
  const bool was_typing = choices.is_typing;
  choices.press(key, opened_ ? *opened_ : scene_, frame_.window);
  // The next key may have come already.
  if (choices.has_opened_the_host != opened_.has_value() || (was_typing && !choices.is_typing)) lay_out(choices);
}

}  // namespace gpufacts::top
