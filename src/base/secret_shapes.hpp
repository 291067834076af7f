#pragma once

#include <string_view>

#include "base/text.hpp"

// What a value's own characters say about being a secret.
namespace gpufacts::secrets {

/// Whether a machine seems to have drawn it, as against a word, a path or a model's name.
bool looks_random(std::string_view value);

/// A stricter test, for a word that nothing around it calls a secret.
bool is_surely_random(std::string_view word);

/// Whether it is a token by its issuer's prefix alone, as `hf_...` and `ghp_...` are.
bool is_issued_token(std::string_view word);

bool is_path(std::string_view value);

/// As `meta-llama/Llama-3`.
bool is_model_name(std::string_view value);

constexpr bool is_any(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_lower(c) || is_upper(c); }
constexpr bool is_in_identifier(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_in_name(char c) { return is_in_identifier(c) || c == '-' || c == '.'; }
constexpr bool is_encoded(char c) { return is_in_name(c) || is_any(c, "+/=%"); }

/// As `HF_TOKEN`.
bool is_environment_name(std::string_view name);

}  // namespace gpufacts::secrets
