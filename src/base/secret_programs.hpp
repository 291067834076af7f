#pragma once

#include "base/secret_scanner.hpp"

namespace gpufacts::secrets {

/// Follows the commands of a text, and masks what well-known programs take as a password.
class Programs {
 public:
  /// For each name in turn. `gap` is what lies between it and the name or the mask before it.
  void mask_at(Scanner& text, Span name, std::string_view gap);
  /// Whether the text has named a program such as dvc: `dvc remote modify store password abc`.
  [[nodiscard]] bool takes_bare_settings() const { return takes_bare_settings_; }
  /// Or one such as vLLM: `--api-key first second`.
  [[nodiscard]] bool takes_several_keys() const { return takes_several_keys_; }

 private:
  void mask_option(Scanner& text, Span name);
  void mask_operand(Scanner& text, std::size_t start);

  std::string_view program_;
  std::size_t command_start_ = 0;
  int operands_left_ = 0;  ///< The last of them is the secret.
  // These outlast a `|` or a `;`, which may be a part of an argument.
  bool takes_bare_settings_ = false;
  bool takes_several_keys_ = false;
};

}  // namespace gpufacts::secrets
