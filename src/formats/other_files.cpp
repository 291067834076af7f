#include "formats/other_files.hpp"

#include <array>
#include <optional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/saved_text.hpp"

namespace gpufacts {
namespace {

using Sign = std::pair<std::string_view, std::string_view>;

constexpr auto archives = std::to_array<Sign>({{gzip_signature, "gzip"},
                                               {"PK\x03\x04", "zip"},
                                               {"\xFD"
                                                "7zXZ",
                                                "xz"},
                                               {"\x28\xB5\x2F\xFD", "zstd"},
                                               {"BZh", "bzip2"}});

constexpr auto other_outputs = std::to_array<Sign>({
    {"CUDA Capability Major", "the output of deviceQuery, which tells nothing of a GPU's state"},
    {"CUDA Device Query", "the output of deviceQuery, which tells nothing of a GPU's state"},
    {"CPU Affinity", "the output of `nvidia-smi topo`, which has only the links between the GPUs"},
    {"used_gpu_memory [MiB]", "nvidia-smi's list of processes, which does not describe the GPUs"},
    {"(UUID: GPU-", "nvidia-smi's list of GPUs or of their NVLinks, which tells little of their state"},
    {"nvcc: NVIDIA", "the version of nvcc, which tells nothing of the GPUs"},
    {"NVIDIA-SMI", "a part of nvidia-smi's output, without any GPU's row"},
});

/// Their columns are chosen by options, below a heading such as "# gpu   pwr gtemp" or "#Date  Time  gpu  pid".
std::optional<std::string_view> monitor_in(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with('#') || !contains_word(line, "gpu")) continue;
    if (contains_word(line, "pid") && contains_word(line, "type")) return "pmon";
    for (const std::string_view column : {"pwr", "sm", "mclk", "fb", "rxpci"}) {
      if (contains(line, formatted(" {} ", column))) return "dmon";
    }
  }
  return std::nullopt;
}

bool is_a_query_without_a_header(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  const bool has_a_unit = contains(line, " MiB") || contains(line, " %") || contains(line, " MHz");
  return contains(line, ", ") && (has_a_unit || contains(line, "NVIDIA ") || contains(line, "Tesla "));
}

}  // namespace

std::string what_it_is_instead(std::string_view text) {
  constexpr std::string_view send_this = "Send the output of `gpufacts snapshot` or `nvidia-smi -q` instead";
  if (trim(text).empty()) return "it is empty";
  for (const auto& [signature, name] : archives) {
    if (text.starts_with(signature)) return formatted("it is compressed with {}; unpack it first", name);
  }
  if (contains(text, "Each figure covers the whole board"))
    return "it is the text of `gpufacts run` or `profile`. Save those with --json to show or compare them";
  if (contains(text, "NVSMI LOG") || contains(text, "Product Name"))
    return "it is only a part of `nvidia-smi -q`, without the line \"Attached GPUs\". Save all of its output";
  constexpr std::size_t start_of_a_log = 65536;
  if (const auto monitor = monitor_in(text.substr(0, start_of_a_log)))
    return formatted("it is the output of `nvidia-smi {}`, which does not say what the GPUs are. {}", *monitor,
                     send_this);
  for (const auto& [words, what] : other_outputs) {
    if (contains(text, words)) return formatted("it is {}. {}", what, send_this);
  }
  if (is_a_query_without_a_header(trim(text)))
    return "it looks like nvidia-smi's CSV, but has no header to name its columns. Save it without `noheader`";
  return "it is not a gpufacts snapshot, an output of nvidia-smi, a kernel log or an NVIDIA bug report";
}

}  // namespace gpufacts
