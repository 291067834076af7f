#pragma once

#include <optional>
#include <string>
#include <string_view>

// What a terminal or a mail adds to the lines that are copied from it.
namespace gpufacts {

/// "ada@node1:~$ dmesg", "[ada@node1 ~]$ dmesg" or "$ dmesg".
struct Prompt {
  /// Where the command ran, also through ssh. Empty if the line does not tell.
  std::string_view host;
  std::string_view command;
};

std::optional<Prompt> prompt_in(std::string_view line);
/// Without the "> " of a mail, and without a carriage return.
std::string_view unquoted(std::string_view line);
/// nvidia-smi's table on one line, so that it does not matter where its lines were wrapped.
std::string unwrapped_table(std::string_view table);

}  // namespace gpufacts
