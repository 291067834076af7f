#include "base/secret_words.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpufacts::secrets {
namespace {

/// A number of up to so many digits is a count, as in `-pass 2`. People do choose 1234 as a key.
constexpr std::size_t longest_count = 2;
/// As `sks` and `ohwx`, which fine-tuning gives a meaning. No service issues so short a token.
constexpr std::size_t longest_vocabulary_word = 4;

/// They may follow the word that matters: `HF_TOKEN_WRITE`.
constexpr std::string_view suffixes = "b64 base64 dev hex new old prod read ro rw string test value write";
/// They begin the name of a switch or a count: `--no-password`.
constexpr std::string_view switches = "ask disable enable has is max min n no num prompt show skip without";
/// Before "token", they mean a piece of a language model's text.
constexpr std::string_view vocabulary_words =
    "audio begin blank bod boi bos class cls concept cur current decoder delimiter end eod eof eoi eol eos eot first"
    " image img initializer instance language last mask media middle modifier newline next oov pad padding patch per"
    " placeholder prefix prev sentinel sep separator sos special split start stop suffix target think tik tile trigger"
    " unk unknown video vision word";
/// Before "key" or "token", they mean a credential.
constexpr std::string_view credential_words =
    "access account admin anthropic api app application auth aws azure bearer client comet consumer db decryption"
    " deploy encrypt encryption gemini hf hmac hub huggingface jupyter jwt licence license master ngc openai private"
    " secret service signing subscription wandb";
/// As the value of a key, they name a column or a metric: `--key text`.
constexpr std::string_view field_words =
    "acc accuracy answer caption content id image input label loss name output prompt question score text";
/// They end the name of something that is public though it looks random.
constexpr std::string_view identifier_words =
    "attach branch checkout checkpoint checksum ckpt commit container dataset device devices digest dir etag exec exp"
    " experiment file fingerprint folder gpu gpus group guid hash id ids image inspect job kernel logs md model name"
    " out output path project ref resume rev revision run sha sweep tag task trial uid uuid version";
/// Before "pass", they mean a round of work.
constexpr std::string_view round_words =
    "backward band bwd first forward fwd high last low multi one per render second single two";

/// The words of `hf_token`, `--hf-token` and `hfToken`, in lower case and without numbers at their ends.
std::vector<std::string> words_in(std::string_view name) {
  std::vector<std::string> words;
  for (std::size_t start = 0, end = 0; start < name.size(); start = std::max(end, start + 1)) {
    end = start;
    while (end < name.size() && is_upper(name[end])) ++end;
    while (end < name.size() && (is_lower(name[end]) || is_digit(name[end]))) ++end;
    std::string word = lower(name.substr(start, end - start));
    if (!is_among(word, suffixes)) word.erase(word.find_last_not_of("0123456789") + 1);
    if (!word.empty()) words.push_back(std::move(word));
  }
  while (words.size() > 1 && is_among(words.back(), suffixes)) words.pop_back();
  return words;
}

bool last_word_is_among(std::string_view name, std::string_view list) {
  const std::vector<std::string> words = words_in(name);
  return !words.empty() && is_among(words.back(), list);
}

bool is_field_name(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return is_lower(c) || c == '_'; }) &&
         last_word_is_among(value, field_words);
}

/// As people choose a length or a batch, and no PIN.
bool is_round_number(std::string_view value) {
  const auto number = parse_integer(value);
  return number && (*number < 1000 || *number % 100 == 0 || *number % 128 == 0);
}

/// Nearly every name fails this, which is quicker than finding its words.
bool may_name_a_secret(std::string_view name) {
  constexpr std::array parts{"key",  "token",  "pass", "secret", "auth", "pw",    "bearer",
                             "cred", "cookie", "sig",  "pat",    "jwt",  "stream"};
  const std::string lowered = lower(name);
  return std::ranges::any_of(parts, [&](const char* part) { return contains(lowered, part); });
}

bool is_reference(std::string_view value) {
  const bool is_variable = value.starts_with('$') && is_environment_name(value.substr(1));
  const bool is_placeholder = value.starts_with('{') && contains(value, "}") && !contains(value, ":");
  return is_variable || is_placeholder || value.starts_with("${") || value.starts_with("$(") || value == "%s";
}

/// As `<eos>`, `[PAD]`, `</s>` or a comma.
bool is_vocabulary(std::string_view value) {
  const bool is_tag = value.starts_with('<') && value.ends_with('>');
  const bool is_label =
      value.starts_with('[') && value.ends_with(']') && is_environment_name(value.substr(1, value.size() - 2));
  return is_tag || is_label || std::ranges::none_of(value, is_in_identifier);
}

}  // namespace

Kind kind_of(std::string_view name) {
  if (is_among(name, "-k -p -t")) return Kind::doubtful;
  // `--pwd` also sets a container's working directory.
  if (is_among(name, "--key --pwd --sk -hft")) return Kind::token;
  if (!may_name_a_secret(name) || name == "PWD") return Kind::none;
  const std::vector<std::string> words = words_in(name);
  if (words.empty() || is_among(words.front(), switches)) return Kind::none;
  const std::string_view last = words.back();
  const std::string_view before = words.size() > 1 ? std::string_view(words[words.size() - 2]) : "";
  const auto ends_with_any = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view ending) { return last.ends_with(ending); });
  };
  // The word before an ending, also where the two are run together: `--apikey`, `AUTHTOKEN`.
  const auto qualifier = [&](std::string_view ending) {
    return last == ending ? before : last.substr(0, last.size() - ending.size());
  };

  if (ends_with_any({"password", "passwords", "passwd", "passphrase", "secret"})) return Kind::password;
  if (is_among(last, "keypass masterauth passin passout pw pwd requirepass sshpass storepass")) return Kind::password;
  if (last == "pass") return is_among(before, round_words) ? Kind::none : Kind::token;
  if (last.ends_with("token")) {
    const std::string_view whose = qualifier("token");
    if (is_among(whose, vocabulary_words)) return Kind::doubtful;
    const bool is_plain_flag = name.starts_with("--") && !contains(name, ".");
    return is_plain_flag && !whose.empty() && !is_among(whose, credential_words) ? Kind::likely : Kind::token;
  }
  for (const std::string_view ending : {"key", "keys", "tokens"}) {
    if (!last.ends_with(ending)) continue;
    return is_among(qualifier(ending), credential_words) ? Kind::token : Kind::doubtful;
  }
  if (is_among(last, "auth authorization bearer cookie credential credentials creds jwt streamid")) return Kind::token;
  if (is_among(last, "cookies pat secrets sig signature")) return Kind::doubtful;
  // As `AWS_ACCESS_KEY_ID` or `SECRET_KEY_BASE`.
  const auto names_a_secret = [](const std::string& word) { return is_among(word, "key password secret token"); };
  return std::ranges::any_of(words, names_a_secret) ? Kind::doubtful : Kind::none;
}

bool is_secret(std::string_view value, Kind kind) {
  if (kind == Kind::none || value.empty()) return false;
  if (kind == Kind::doubtful) return looks_random(value);
  if (is_reference(value) || is_among(lower(value), "false no none null off on true yes")) return false;
  if (kind == Kind::password) return true;
  const bool is_short_word = value.size() <= longest_vocabulary_word && std::ranges::all_of(value, is_letter);
  if (kind == Kind::likely && (is_short_word || is_round_number(value))) return false;
  if (is_field_name(value) || (value.ends_with(' ') && is_scheme(trim(value)))) return false;
  const bool is_count = value.size() <= longest_count && std::ranges::all_of(value, is_digit);
  return !is_count && !is_path(value) && !is_vocabulary(value);
}

bool names_an_identifier(std::string_view name) { return last_word_is_among(name, identifier_words); }

bool introduces_settings(std::string_view name) {
  return last_word_is_among(name, "cfg conf config opt option options opts override overrides param params set setenv");
}

bool takes_credentials(std::string_view function) {
  if (last_word_is_among(function, "auth authenticate credential credentials login setpassword")) return true;
  const auto stores = [](const std::string& word) { return is_among(word, "save set store with"); };
  return kind_of(function) > Kind::doubtful && std::ranges::any_of(words_in(function), stores);
}

bool is_scheme(std::string_view word) { return is_among(lower(word), "apikey basic bearer key token"); }

}  // namespace gpufacts::secrets
