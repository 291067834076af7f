#include "base/secret_programs.hpp"

#include <array>

#include "base/text.hpp"

namespace gpufacts::secrets {
namespace {

/// Where one program takes a password, though the same word means something else to others.
struct ProgramOption {
  std::string_view programs;
  std::string_view option;
  bool is_only_attached = false;  ///< `-pVALUE`, where `-p` alone asks for it.
  char after_user = 0;            ///< As in `-u USER:VALUE`.
  int operand = 0;                ///< Which word after a subcommand it is. Flags and addresses do not count.
  bool has_more = false;          ///< The same command may take another password.
};
constexpr auto program_options = std::to_array<ProgramOption>({
    {.programs = "curl", .option = "-u", .after_user = ':'},
    {.programs = "curl", .option = "--user", .after_user = ':'},
    {.programs = "curl", .option = "--proxy-user", .after_user = ':'},
    {.programs = "smbclient", .option = "-U", .after_user = '%'},
    {.programs = "7z 7za mariadb mysql mysqldump unrar", .option = "-p", .is_only_attached = true},
    {.programs = "login mongo mongodump mongosh racadm sshpass twine", .option = "-p"},
    {.programs = "redis-cli", .option = "-a"},
    {.programs = "ipmitool mosquitto_pub mosquitto_sub sqlcmd unzip zip", .option = "-P"},
    {.programs = "ldapadd ldapdelete ldapmodify ldapsearch ldapwhoami", .option = "-w"},
    {.programs = "openssl tao", .option = "-k"},
    {.programs = "snmpbulkwalk snmpget snmpset snmpwalk", .option = "-A", .has_more = true},
    {.programs = "snmpbulkwalk snmpget snmpset snmpwalk", .option = "-X", .has_more = true},
    {.programs = "secret", .option = "-b"},
    {.programs = "secret", .option = "--body"},
    {.programs = "secret", .option = "--value"},
    {.programs = "vault wandb", .option = "login", .operand = 1},
    {.programs = "ngrok", .option = "add-authtoken", .operand = 1},
    {.programs = "ngrok", .option = "authtoken", .operand = 1},
    {.programs = "mc", .option = "set", .operand = 3},
});

/// Where the option's value begins, if this name is that option: `-u VALUE`, `-sSu VALUE` or `-uVALUE`.
std::optional<std::size_t> value_of_option(const Scanner& text, Span name, const ProgramOption& known) {
  const std::string_view word = text.of(name);
  const bool is_short = known.option.size() == 2;
  const bool ends_a_cluster = is_short && word.starts_with('-') && word.ends_with(known.option[1]) &&
                              word.size() <= 6 && std::ranges::all_of(word.substr(1), is_letter);
  const bool is_list_item = is_quote(text.at(name.end)) && text.is_open(text.at(name.end));
  const bool stands_alone = is_any(text.at(name.end), blanks) || is_list_item;
  if (word.starts_with(known.option) && (word != known.option || !stands_alone))
    return name.start + known.option.size();
  if (known.is_only_attached || !stands_alone || (word != known.option && !ends_a_cluster)) return std::nullopt;
  const std::size_t value = text.next_word(name.end);
  return text.at(value) == '-' ? std::nullopt : std::optional(value);
}

/// An argument is masked whole, whatever it holds.
Extent extent_at(const Scanner& text, std::size_t start) {
  return start > 0 && text.at(start - 1) == '\0' ? Extent::argument : Extent::word;
}

bool reads_a_secret(std::string_view command) {
  return (contains_word(command, "sudo") && contains(command, " -S")) || contains(command, "-stdin") ||
         contains(command, "passwd") || contains(command, "--passphrase-fd") || contains_word(command, "login") ||
         contains_word(command, "kinit");
}

/// `echo VALUE | sudo -S`
void mask_piped_value(Scanner& text, Span echo) {
  const auto is_in_command = [](char c) { return !is_any(c, "|\n") && c != '\0'; };
  const std::size_t pipe = text.skip(echo.end, is_in_command);
  if (text.at(pipe) != '|') return;
  const std::size_t end = text.skip(pipe + 1, [&](char c) { return is_in_command(c) && !is_any(c, ";&"); });
  const std::string_view operands = text.between(echo.end, pipe);
  if (contains(operands, "&& ") || contains(operands, "; ") || !reads_a_secret(text.between(pipe, end))) return;
  std::size_t value = text.skip_spaces(echo.end);
  // A flag of echo's, or the format of printf's.
  if (text.at(value) == '-' || text.has(value + text.quote_size(value), "%s"))
    value = text.skip_spaces(text.skip(value, [](char c) { return !is_any(c, blanks); }));
  const std::size_t end_of_word = text.skip(value, is_in_word);
  if (end_of_word <= pipe) {
    text.mask_value(value, Kind::password, Extent::word);
  } else if (is_secret(text.between(value, pipe), Kind::password)) {
    text.mask(value, pipe);
  }
}

}  // namespace

void Programs::mask_at(Scanner& text, Span name, std::string_view gap) {
  if (text.of(name) == "dvc") takes_bare_settings_ = true;
  if (text.of(name).starts_with("vllm")) takes_several_keys_ = true;
  const std::size_t gap_start = name.start - gap.size();
  if (gap.find_first_of("|;&") != gap.npos) {
    program_ = {};
    operands_left_ = 0;
    command_start_ = name.start;
  }
  if (const std::size_t arrows = gap.find("<<<"); arrows != gap.npos) {
    const std::size_t start = std::max(command_start_, name.start - std::min(name.start, longest_look));
    if (reads_a_secret(text.between(start, name.start)))
      text.mask_value(text.skip_spaces(gap_start + arrows + 3), Kind::password, Extent::word);
  }
  // An operand that is masked already has no name, and still counts.
  const std::size_t stars = gap.find("***");
  if (operands_left_ > 0 && stars != gap.npos && stars > 0 && !is_in_word(gap[stars - 1])) --operands_left_;
  if (const std::size_t blank = gap.find_last_of(blanks); operands_left_ > 0 && blank != gap.npos)
    mask_operand(text, gap_start + blank + 1);
  if (text.masked_until() > name.start) return;
  if (is_among(text.of(name), "echo printf")) return mask_piped_value(text, name);
  mask_option(text, name);
}

void Programs::mask_operand(Scanner& text, std::size_t start) {
  const std::size_t inside = start + text.quote_size(start);
  if (text.at(inside) == '-' || text.has(text.skip(inside, is_letter), "://")) return;
  if (--operands_left_ == 0) text.mask_value(start, Kind::password, extent_at(text, start));
}

void Programs::mask_option(Scanner& text, Span name) {
  const std::string_view word = text.of(name);
  for (const ProgramOption& known : program_options) {
    // Go's `login -password VALUE` is no `-p`.
    if (!is_among(program_, known.programs) || (program_ == "login" && word == "-password")) continue;
    if (known.operand > 0) {
      if (word != known.option) continue;
      operands_left_ = known.operand;
      return;
    }
    auto value = value_of_option(text, name, known);
    if (!value) continue;
    if (known.after_user != 0) {
      const std::size_t sign = text.skip(*value, [&](char c) { return c != known.after_user && !is_any(c, blanks); });
      if (text.at(sign) != known.after_user) continue;
      value = sign + 1;
    }
    text.mask_value(*value, Kind::password, extent_at(text, name.start));
    // What follows may be another program's: `sshpass -p abc ssh -p 22`.
    if (!known.has_more) program_ = {};
    return;
  }
  const auto takes_one = [&](const ProgramOption& known) { return is_among(word, known.programs); };
  if (!is_in_word(text.at(name.end)) && std::ranges::any_of(program_options, takes_one)) program_ = word;
}

}  // namespace gpufacts::secrets
