#include "base/secrets.hpp"

#include <utility>

#include "base/secret_addresses.hpp"
#include "base/secret_pairs.hpp"
#include "base/secret_programs.hpp"
#include "base/text.hpp"

namespace gpufacts::secrets {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t shortest_private_key = 64;

/// After `-----BEGIN PRIVATE KEY-----`.
void mask_private_key(Scanner& text, std::size_t start) {
  std::size_t end = start;
  while (text.at(end) != '\0' && !is_quote(text.at(end)) && !text.has(end, "-----END")) ++end;
  if (end - start >= shortest_private_key) text.mask(start, end);
}

/// Whether `name=value` passes a variable or a call of Python's, as `load(token=args.token)` does.
bool passes_an_expression(const Scanner& text, Span name) {
  const std::size_t end = text.skip(name.end + 1, [](char c) { return is_in_identifier(c) || c == '.'; });
  const std::string_view value = text.between(name.end + 1, end);
  if (text.at(name.start) == '-' || value.empty() || looks_random(value)) return false;
  const char next = text.at(end);
  const char before = text.before(name.start);
  if (text.skip_spaces(0) == name.start) {
    const bool is_last_argument = text.is_end(end) && contains(value, ".") && kind_of(value) != Kind::none;
    const bool is_own_name = value == text.between(name.start, name.end);
    return is_last_argument || is_own_name || is_any(next, "([)") || (next == ',' && is_any(text.at(end + 1), blanks));
  }
  const bool follows_a_comma = before == ',' && (text.at(name.start - 1) != ',' || text.is_in_brackets());
  return (follows_a_comma || before == '(') && is_any(next, " ,()[\0"sv);
}

/// Whether it is one of several that Python assigns at once: `user, password = ...`.
bool is_in_a_tuple(const Scanner& text, Span name) {
  const std::size_t sign = text.skip(name.end, [](char c) { return is_in_name(c) || is_any(c, ", "); });
  const bool has_comma = text.before(name.start) == ',' || text.at(name.end) == ',';
  return has_comma && !text.is_in_brackets() && text.has(sign - 1, " = ");
}

/// The credential in `Bearer value`, or else the same place.
std::size_t skip_scheme(const Scanner& text, std::size_t start) {
  const std::size_t end = text.skip(start, is_letter);
  const std::size_t space = text.at(end) == '\\' ? end + 1 : end;
  return text.at(space) == ' ' && is_scheme(text.between(start, end)) ? text.skip_spaces(space) : start;
}

/// SQL's `PASSWORD 'abc'` and `IDENTIFIED WITH a_plugin BY 'abc'`.
bool follows_a_password_clause(const Scanner& text, std::size_t quote) {
  constexpr std::size_t longest_clause = 48;
  if (text.at(quote - 1) != ' ' || !is_letter(text.at(quote - 2))) return false;
  const std::string clause = lower(text.between(quote - std::min(quote, longest_clause), quote));
  return clause.ends_with(" password ") || (clause.ends_with(" by ") && contains(clause, "identified "));
}

/// Each rule looks at what follows a name, and may mask it.
class Masker {
 public:
  explicit Masker(std::string_view text) : text_(text), has_arguments_(is_any('\0', text)) {}

  std::string masked() && {
    for (Span name = text_.next_name(); name.start < name.end; name = text_.next_name()) {
      const std::string_view gap = text_.between(std::max(previous_.end, text_.masked_until()), name.start);
      if (gap.find_first_of("\n\0"sv) != gap.npos) {
        mentioned_ = Kind::none;
        is_in_a_comment_ = false;
      }
      is_in_a_comment_ = is_in_a_comment_ || contains(gap, "#");
      paired_ = pairs_.follow(text_, previous_, name, gap);
      apply_rules(name, gap);
      if (text_.at(name.start) == '-') flag_ = text_.of(name);
      previous_ = name;
    }
    return std::move(text_).result();
  }

 private:
  void apply_rules(Span name, std::string_view gap) {
    const std::string_view word = text_.of(name);
    const auto found_nothing = [&] { return text_.masked_until() <= name.start; };
    if (const auto quote = text_.opening_quote()) mask_string_by_its_place(*quote);
    if (found_nothing()) programs_.mask_at(text_, name, gap);
    if (!found_nothing()) return;
    if (is_issued_token(word)) return text_.mask(name.start, name.end);
    if (word == "Bearer") text_.mask_value(text_.skip_spaces(name.end), Kind::doubtful, Extent::item);
    if (word.starts_with("KEY-----") && text_.of(previous_) == "PRIVATE")
      mask_private_key(text_, name.start + "KEY-----"sv.size());
    if (found_nothing()) mask_in_address(text_, name);
    if (found_nothing()) mask_random_word(name);
    if (found_nothing()) mask_named_value(name);
  }

  /// A string that no name stands right before: `token or "abc"`, `"Bearer " + "abc"`, `login(user, "abc")`.
  void mask_string_by_its_place(std::size_t quote) {
    const std::string_view previous = text_.of(previous_);
    const bool has_prefix = previous_.end == quote && is_among(previous, "b f r u");
    const std::size_t start = has_prefix ? previous_.start : quote - (text_.at(quote - 1) == '\\' ? 1 : 0);
    const char before = text_.before(start);
    if (is_among(previous, "else or") && is_letter(before)) {
      text_.mask_literal(start, mentioned_);
    } else if (follows_a_password_clause(text_, start)) {
      text_.mask_literal(start, Kind::password);
    } else if (before == '+' && is_scheme(previous) && text_.at(previous_.end) == ' ' &&
               is_quote(text_.at(previous_.end + 1))) {
      text_.mask_literal(start, Kind::token);
    } else if (is_any(before, "([,") || (before == '=' && !text_.is_in_brackets())) {
      if (text_.kind_of_items() != Kind::none) text_.mask_literal(start, text_.kind_of_items());
    }
  }

  /// A whole word or value that looks random, unless the name before it says that it is something else.
  void mask_random_word(Span first_name) {
    const std::size_t start = first_name.start;
    const char before = text_.at(start - 1);
    if (is_in_word(before) && !is_any(before, "=:,+([")) return;
    std::size_t end = text_.skip(start, [](char c) { return is_encoded(c) && c != '='; });
    const std::string_view word = text_.between(start, end);
    end = text_.skip(end, [](char c) { return c == '='; });
    const bool is_longer = word.size() == longest_look;
    if (!is_longer && is_in_word(text_.at(end)) && !is_any(text_.at(end), ",;&|)]}`\\")) return;
    // Less is enough for a string once its line has named a secret: `api_key = SecretStr("...")`.
    const bool is_suspect = mentioned_ != Kind::none && text_.is_open(before);
    if (!(is_suspect ? looks_random(word) : is_surely_random(word))) return;
    // A class's name says nothing about its first argument: Comet's `Experiment("...")` takes a key.
    const bool follows_a_class = text_.at(previous_.end) == '(' && is_upper(text_.at(previous_.start));
    if (!follows_a_class && names_an_identifier(text_.of(previous_))) return;
    while (is_encoded(text_.at(end))) ++end;
    text_.mask(start, end);
  }

  [[nodiscard]] Kind kind_here(Span name) const {
    const std::string_view word = text_.of(name);
    if (word == "default") return mentioned_;
    if (paired_ != Kind::none) return std::max(paired_, kind_of(word));
    const bool is_in_a_query = is_any(text_.at(name.start - 1), "?&");
    if (word == "key" && (is_in_a_query || text_.of(previous_).ends_with("login"))) return Kind::token;
    const bool is_variable = text_.at(name.end) == '=' || text_.of(previous_).ends_with("environ");
    return is_variable && word.ends_with("KEY") && is_environment_name(word) ? Kind::token : kind_of(word);
  }

  /// Whether its value comes as the next word: `--set db.password abc`, `WANDB.API_KEY abc`, `conf.set("key", "abc")`.
  [[nodiscard]] bool is_setting(Span name) const {
    const std::string_view word = text_.of(name);
    if (text_.at(name.start - 1) == '/') return false;
    if (programs_.takes_bare_settings()) return true;
    return (contains(word, ".") && std::ranges::none_of(word, is_lower)) || introduces_settings(flag_) ||
           introduces_settings(text_.of(previous_));
  }

  void mask_named_value(Span name) {
    const std::string_view word = text_.of(name);
    const Kind kind = kind_here(name);
    if (text_.at(name.end) == '(' && takes_credentials(word)) {
      mentioned_ = Kind::token;
      return text_.expect_items_in(name.end, Kind::token);
    }
    if (kind == Kind::none) return;
    if (kind != Kind::doubtful) mentioned_ = kind;
    if (is_in_a_tuple(text_, name)) return text_.expect_items(std::max(kind, text_.kind_of_items()));

    const bool is_quoted = text_.quote_size(name.end) > 0 && is_quote(text_.at(name.start - 1));
    std::size_t after = is_quoted ? name.end + text_.quote_size(name.end) : name.end;
    if (is_quoted && text_.at(after) == ']') ++after;
    const std::size_t sign = text_.skip_spaces(after);
    const std::size_t value = text_.skip_spaces(sign + 1);
    const bool is_flag = word.starts_with('-') && !is_in_word(text_.at(name.start - 1));
    if (!is_flag && (text_.has(sign, "==") || text_.has(sign, "!="))) {
      text_.mask_literal(text_.skip_spaces(sign + 2), kind == Kind::password ? kind : Kind::doubtful);
    } else if (text_.at(name.end) == '=') {
      mask_assigned(name, kind);
    } else if (text_.at(sign) == '=' && !is_flag) {
      if (!text_.mask_literal(value, kind)) text_.mask_value(value, Kind::doubtful, Extent::item);
    } else if (text_.at(sign) == ':' && !is_flag) {
      mask_after_colon(name, value, kind);
    } else if (is_quoted && text_.at(sign) == ',') {
      const bool takes_a_value = is_flag || is_setting(name) || is_environment_name(word) || word == "Authorization";
      mask_second_string(value, takes_a_value ? kind : Kind::doubtful);
    } else {
      mask_next_words(word, after, is_flag || is_setting(name) ? kind : Kind::doubtful);
    }
  }

  /// `name=value`
  void mask_assigned(Span name, Kind kind) {
    const std::size_t value = name.end + 1;
    const bool is_flag = text_.at(name.start) == '-';
    // After `sh -c`, an argument is a whole command.
    const bool is_script = text_.of(previous_).starts_with('-') && text_.of(previous_).ends_with('c') && !is_flag;
    const bool is_argument = has_arguments_ && text_.at(name.start - 1) == '\0' && !is_script;
    if (is_argument && (is_flag || kind == Kind::password)) {
      text_.mask_value(value, kind, Extent::argument);
      return;
    }
    const std::size_t credential = contains(lower(text_.of(name)), "auth") ? skip_scheme(text_, value) : value;
    if (credential != value && text_.mask_value(credential, kind, Extent::item)) return;
    const std::size_t literal = is_quote(text_.at(text_.skip_spaces(value))) ? text_.skip_spaces(value) : value;
    const bool has_prefix = is_any(text_.at(value), "bfru") && is_quote(text_.at(value + 1));
    if (text_.mask_literal(literal, kind) || text_.quote_size(literal) > 0 || has_prefix) return;
    if (!passes_an_expression(text_, name))
      text_.mask_value(value, kind, is_flag || is_any(text_.at(value), "[{") ? Extent::word : Extent::item);
  }

  /// `"name": "value"`, `name: str = "value"`, and a header: `Authorization: Bearer value`.
  void mask_after_colon(Span name, std::size_t value, Kind kind) {
    if (text_.mask_literal(value, kind) || text_.quote_size(value) > 0) return;
    const std::size_t after_type = text_.skip(value, [](char c) { return is_in_name(c) || is_any(c, "[]| "); });
    if (text_.has(after_type - 1, " =") && text_.mask_literal(text_.skip_spaces(after_type + 1), kind)) return;

    const std::string word = lower(text_.of(name));
    const char before = text_.at(name.start - 1);
    const bool is_delimited = (before == '\0' && name.start > 0) || is_quote(before);
    const bool is_header = is_delimited || contains(word, "-") || word == "authorization" || text_.of(name) == "Cookie";
    // Hydra's `{token: abc}`, as against Python's `{token: i for ...}`.
    const bool is_in_a_map = before == '{' && is_any(text_.at(text_.skip(value, is_in_name)), ",}*");
    value = skip_scheme(text_, value);
    if (is_any(text_.at(value), "{%")) return;
    // `# token: the next one` is prose.
    const bool is_noted =
        is_in_a_comment_ && (kind == Kind::password || text_.at(text_.skip(value, is_in_word)) != ' ');
    const bool is_paired = paired_ != Kind::none;
    // YAML's value reaches to the end of its line, or is the next line.
    const bool is_yaml = is_paired && is_any(before, " \n") && !text_.is_in_brackets();
    if (is_yaml && is_any(text_.at(value), "|>")) value = text_.skip_blanks(text_.skip(value, is_in_word));
    const bool is_named = text_.at(name.end) == ':' && (is_header || is_in_a_map || is_noted || is_paired);
    text_.mask_value(value, is_named ? kind : Kind::doubtful,
                     is_yaml || (word == "cookie" && is_delimited) ? Extent::quotation : Extent::item);
  }

  /// `["--token", "value"]` and `getenv("TOKEN", "value")`, but no list of names.
  void mask_second_string(std::size_t start, Kind kind) {
    const std::string_view second = text_.between(start + 1, text_.skip(start + 1, is_in_name));
    const bool is_name = second.starts_with('-') || (is_environment_name(second) && contains(second, "_"));
    const std::size_t quote = text_.quote_size(start);
    const std::size_t end = text_.skip(start + quote, is_in_name);
    const bool is_next_key = text_.quote_size(end) > 0 && text_.at(end + quote) == ':';
    if (quote > 0 && !is_name && !is_next_key) text_.mask_value(start, kind, Extent::item);
  }

  /// `--name value`, `--auth user password`, and `--api-key first second`, as vLLM takes it.
  void mask_next_words(std::string_view name, std::size_t after, Kind kind) {
    const bool takes_several = name.ends_with("key") || name.ends_with("keys") || name.ends_with("tokens");
    const bool takes_two = is_among(name, "--auth --basic-auth --credentials --creds");
    for (bool is_first = true; is_any(text_.at(after), blanks) && !text_.is_end(after); is_first = false) {
      const bool is_argument = text_.at(after) == '\0';
      const std::size_t start = is_argument ? after + 1 : text_.skip_blanks(after);
      const std::string_view word = text_.between(start, text_.skip(start, [](char c) { return !is_any(c, blanks); }));
      const bool is_next_flag = word.starts_with("--") || (word.starts_with('-') && !looks_random(word));
      const bool is_operator = is_among(word, "& && | || ; < > >> 2>&1");
      if (is_next_flag || is_operator || (!is_first && is_operand(word, takes_two))) return;
      if (!text_.mask_value(start, kind, is_argument ? Extent::argument : Extent::word)) return;
      if (!(takes_several || (takes_two && is_first)) || kind == Kind::doubtful) return;
      after = text_.masked_until() + (text_.quote_size(start) > 0 ? text_.quote_size(text_.masked_until()) : 0);
    }
  }

  /// After a secret, a command may go on with a model, a subcommand, a file or a setting.
  [[nodiscard]] bool is_operand(std::string_view word, bool expects_more) const {
    if (programs_.takes_several_keys() || expects_more) return is_model_name(word);
    return (std::ranges::all_of(word, is_lower) || word.find_first_of("/.=>") != word.npos) && !looks_random(word);
  }

  Scanner text_;
  bool has_arguments_;
  Span previous_;
  Programs programs_;
  Pairs pairs_;
  std::string_view flag_;        ///< The latest.
  Kind mentioned_ = Kind::none;  ///< The latest secret that this line or argument named.
  Kind paired_ = Kind::none;     ///< What the name's pair holds, if it is the key of a value.
  bool is_in_a_comment_ = false;
};

}  // namespace
}  // namespace gpufacts::secrets

namespace gpufacts {

std::string mask_secrets(std::string_view text) {
  // A mask can change how the text around it reads, so this goes on until nothing changes: nearly always at once.
  constexpr int most_passes = 8;
  std::string masked(text);
  for (int pass = 0; pass < most_passes; ++pass) {
    const std::string before = std::exchange(masked, secrets::Masker(masked).masked());
    if (masked == before) break;
  }
  return masked;
}

std::vector<std::string> mask_secrets(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return {};
  const std::string masked = mask_secrets(join(arguments, std::string_view("\0", 1)));
  const std::vector<std::string_view> parts = split(masked, '\0');
  return {parts.begin(), parts.end()};
}

}  // namespace gpufacts
