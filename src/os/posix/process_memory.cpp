#include "os/process_memory.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t largest_list_of_mappings = 16U << 20U;
constexpr std::size_t largest_elf_table = 64U << 20U;

/// Empty unless all of them can be read.
template <class Entry>
std::vector<Entry> read_table(const FileHandle& file, std::uint64_t offset, std::uint64_t count) {
  if (count > largest_elf_table / sizeof(Entry)) return {};
  std::vector<Entry> entries(count);
  const std::size_t size = count * sizeof(Entry);
  if (pread(file.number(), entries.data(), size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size)) return {};
  return entries;
}

}  // namespace

bool read_memory(std::int64_t pid, Address address, std::span<std::byte> bytes) {
  const iovec ours{.iov_base = bytes.data(), .iov_len = bytes.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it
  const iovec theirs{.iov_base = reinterpret_cast<void*>(address), .iov_len = bytes.size()};
  return process_vm_readv(static_cast<pid_t>(pid), &ours, 1, &theirs, 1, 0) == std::ssize(bytes);
}

std::string how_to_allow_reading(std::int64_t pid) {
  const std::string scope = read_line("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
  if (scope == "3") return "kernel.yama.ptrace_scope is 3, which forbids it to everyone until the next boot.";
  if (geteuid() == 0) {
    return "This root lacks CAP_SYS_PTRACE. Start the container with --cap-add SYS_PTRACE, or run gpufacts on the "
           "host.";
  }
  struct stat status {};
  const bool is_ours = stat(("/proc/" + std::to_string(pid)).c_str(), &status) == 0 && status.st_uid == geteuid();
  if (scope == "0") return is_ours ? "Run gpufacts with sudo." : "Run gpufacts with sudo, or as the job's own user.";
  return "Run gpufacts with sudo. Or have root run `sysctl kernel.yama.ptrace_scope=0`" +
         std::string(is_ours ? "." : ", and run it as the job's own user.");
}

Reading<std::vector<LoadedFile>> loaded_files(std::int64_t pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  const Reading<std::string> program = read_link(folder + "/exe");
  if (!program) return program.missing();
  const Reading<std::string> mappings = read_file(folder + "/maps", largest_list_of_mappings);
  if (!mappings) return mappings.missing();
  std::vector<LoadedFile> files;
  for (std::string_view line : split(*mappings, '\n')) {
    // START-END PERMISSIONS OFFSET DEVICE INODE PATH
    std::array<std::string_view, 5> words;
    for (std::string_view& word : words) word = take_word(line);
    const std::string_view path = trim(line);
    const auto start = parse_integer(words[0].substr(0, words[0].find('-')), 16);
    if (!start || parse_integer(words[2], 16) != 0 || !path.starts_with('/')) continue;
    const bool is_program = path == *program;
    files.push_back({.path = is_program ? folder + "/exe" : folder + "/root" + std::string(path),
                     .start = static_cast<Address>(*start),
                     .is_program = is_program});
  }
  return files;
}

std::map<std::string_view, Address> exported_symbols(const LoadedFile& file, std::span<const std::string_view> names) {
  if (!is_regular_file(file.path)) return {};
  const FileHandle elf(open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto header = read_table<Elf64_Ehdr>(elf, 0, 1);
  if (header.empty() || !std::ranges::equal(std::span(header[0].e_ident, SELFMAG), std::string_view(ELFMAG))) return {};
  const auto segments = read_table<Elf64_Phdr>(elf, header[0].e_phoff, header[0].e_phnum);
  const auto sections = read_table<Elf64_Shdr>(elf, header[0].e_shoff, header[0].e_shnum);
  const auto first_segment = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  if (first_segment == segments.end() || table == sections.end() || table->sh_link >= sections.size()) return {};

  std::vector<char> texts = read_table<char>(elf, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  texts.push_back('\0');
  const Address load_bias = file.start - (first_segment->p_vaddr - first_segment->p_offset);
  std::map<std::string_view, Address> found;
  for (const Elf64_Sym& symbol : read_table<Elf64_Sym>(elf, table->sh_offset, table->sh_size / sizeof(Elf64_Sym))) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= texts.size()) continue;
    const auto name = std::ranges::find(names, std::string_view(&texts[symbol.st_name]));
    if (name != names.end()) found[*name] = load_bias + symbol.st_value;
  }
  return found;
}

}  // namespace gpufacts
