#pragma once

#include "base/secret_scanner.hpp"

namespace gpufacts::secrets {

/// Kubernetes and the clouds give a setting's name and its value a key each, in either order:
/// `{"name": "PASSWORD", "value": "abc"}`.
class Pairs {
 public:
  /// For each name in turn. Gives what its pair's name stands for, if it is the key of a value.
  Kind follow(const Scanner& text, Span name, std::string_view gap);

 private:
  Kind kind_of_value(const Scanner& text, Span key, std::string_view stem);

  /// The latest name of a pair, while its value may follow.
  struct OpenPair {
    std::string_view stem;
    Kind kind;
    int words_left;
    /// The value before it had no other name.
    bool has_value;
  };

  std::string_view previous_;
  std::optional<OpenPair> open_;
  bool lacks_a_name_ = false;
};

}  // namespace gpufacts::secrets
