#include "base/secret_addresses.hpp"

#include <array>

#include "base/text.hpp"

namespace gpufacts::secrets {
namespace {

/// Those whose path does not say what they are.
constexpr std::array<std::string_view, 2> other_webhooks{"hooks.slack.com/services/", "api.telegram.org/bot"};
/// A cloud's database takes a token of a kilobyte as its password.
constexpr std::size_t longest_password_in_a_url = 2048;

/// The `@` after the password that follows this colon. People leave `@` and `/` in passwords as they are.
std::optional<std::size_t> end_of_password(const Scanner& text, std::size_t colon, std::string_view scheme) {
  const std::size_t after_port = text.skip(colon + 1, is_digit);
  if (after_port > colon + 1 && is_any(text.at(after_port), "/?,")) return std::nullopt;
  const std::size_t limit = colon + (scheme.empty() ? longest_look : longest_password_in_a_url);
  std::optional<std::size_t> sign;
  std::size_t place = colon + 1;
  for (; place < limit && is_in_word(text.at(place)) && !text.has(place, "://"); ++place) {
    if (is_any(text.at(place), "/?,") && (sign || scheme.empty())) break;
    if (text.at(place) == '@' && !text.has(place, "@sha256:")) sign = place;
  }
  // An older file may hold a command that was cut before it was masked.
  const std::string_view rest = text.between(colon + 1, place);
  const bool was_cut =
      text.is_end(place) && !is_digit(text.at(colon + 1)) && rest.find_first_of("/\\{$@]") == rest.npos;
  return !sign && was_cut && !scheme.empty() && !is_among(scheme, "docker hf ollama oras") ? place : sign;
}

/// After the `@` of `val:mAP@50`, `ada:model@v3` or `x[a:b]@w` stands none.
bool may_be_a_host(const Scanner& text, std::size_t start) {
  const std::string_view host = text.between(start, text.skip(start, is_in_name));
  const std::string_view number = host.substr(host.starts_with('v') ? 1 : 0);
  const bool is_number = !number.empty() && number.find_first_not_of("0123456789.-") == number.npos;
  const bool is_label =
      (is_number && std::ranges::count(host, '.') < 3) || (host.size() == 1 && !is_any(text.at(start + 1), ":/"));
  return !is_label;
}

/// `scheme://user:password@host`, the same without a scheme, and `https://token@host`.
void mask_in_user_info(Scanner& text, Span first) {
  const bool has_scheme = text.has(first.end, "://");
  const std::string_view name = text.between(first.start, first.end);
  const bool begins_a_word = !is_in_word(text.at(first.start - 1)) || text.at(first.start - 1) == '=';
  if (!has_scheme && (!begins_a_word || is_among(name, "mailto sip"))) return;
  const std::size_t user = has_scheme ? first.end + 3 : first.start;
  const std::size_t colon = text.skip(user, [](char c) { return is_in_word(c) && c != ':' && c != '/'; });
  const std::string_view users_name = text.between(user, colon);
  const std::size_t end =
      text.at(colon) == ':' ? end_of_password(text, colon, has_scheme ? name : "").value_or(colon) : colon;
  const bool has_password = end > colon && (has_scheme || may_be_a_host(text, end + 1));
  // Some services take their token as the user's name.
  const std::string_view token = users_name.substr(0, users_name.rfind('@'));
  if ((has_password || token != users_name) && looks_random(token)) text.mask(user, user + token.size());
  if (has_password && is_secret(text.between(colon + 1, end), Kind::password)) text.mask(colon + 1, end);
}

/// Whoever knows the rest of a webhook's or a stream's address can post to it.
void mask_in_path(Scanner& text, Span scheme) {
  const auto skip_part = [&](std::size_t place) {
    return text.skip(place, [](char c) { return is_in_word(c) && !is_any(c, "/?"); });
  };
  const bool is_stream = is_among(text.of(scheme), "rtmp rtmps");
  if (!is_stream && !is_among(text.of(scheme), "http https")) return;
  std::size_t slash = skip_part(std::max(scheme.end + 3, text.masked_until()));
  for (const std::size_t limit = slash + longest_look; slash < limit && text.at(slash) == '/';) {
    const std::size_t end = skip_part(slash + 1);
    // rtmp://host/application/key, https://host/api/webhooks/key
    const std::string part = lower(text.between(slash + 1, end));
    const bool precedes_the_key = is_stream || part.starts_with("hook") || contains(part, "webhook");
    if (precedes_the_key && text.at(end) == '/' && text.mask_value(end + 1, Kind::token, Extent::word)) return;
    slash = end;
  }
}

}  // namespace

void mask_in_address(Scanner& text, Span name) {
  for (const std::string_view webhook : other_webhooks) {
    if (text.at(name.end) == '/' && text.has(name.start, webhook))
      text.mask_value(name.start + webhook.size(), Kind::token, Extent::word);
  }
  if (text.at(name.end) == ':') mask_in_user_info(text, name);
  if (text.has(name.end, "://")) mask_in_path(text, name);
}

}  // namespace gpufacts::secrets
