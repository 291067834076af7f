#pragma once

#include "base/secret_scanner.hpp"

namespace gpufacts::secrets {

/// Kubernetes and the clouds give a setting's name and its value a key each, in either order:
/// `{"name": "PASSWORD", "value": "abc"}`. Where several names may be a value's, the most secret one counts.
class Pairs {
 public:
  /// For each name in turn. Gives what its pair's name stands for, if it is the key of a value.
  Kind follow(const Scanner& text, Span previous, Span name, std::string_view gap);

 private:
  /// A pair's name that is a secret's, while its value may follow.
  struct SecretName {
    std::string_view stem;
    Kind kind;
    std::size_t place;
  };

  void note_name(const Scanner& text, Span key, std::string_view stem);
  Kind kind_of_value(const Scanner& text, Span key, std::string_view stem);

  std::optional<SecretName> secret_;
  /// Of the latest name, while it has no value, and of the latest value, while it has no name.
  std::optional<std::string_view> lone_name_;
  std::optional<std::string_view> lone_value_;
};

}  // namespace gpufacts::secrets
