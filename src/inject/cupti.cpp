#include "inject/cupti.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts::cupti {
namespace {

constexpr std::string_view file_stem = "libcupti.so";
constexpr std::array toolkit_folders{"/lib64", "/extras/CUPTI/lib64"};

std::vector<std::string> loaded_files() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &files);
  return files;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_cuda_runtime(const std::string& file) { return base_name(file).starts_with("libcudart"); }

/// Patterns, the likeliest first.
std::vector<std::string> folders_to_search(const std::vector<std::string>& loaded) {
  std::vector<std::string> folders;
  const auto add = [&](const std::string& root, const char* rest) {
    if (!root.empty() && std::ranges::count(folders, root + rest) == 0) folders.push_back(root + rest);
  };
  for (const std::string& file : loaded) {
    constexpr std::string_view packages = "-packages/";
    const std::size_t place = file.find(packages);
    if (place != std::string::npos) add(file.substr(0, place + packages.size()), "nvidia/*/lib");
  }
  for (const std::string& file : loaded) {
    if (is_cuda_runtime(file)) add(file.substr(0, file.rfind('/') + 1), ".");
  }
  for (const char* environment : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    add(variable(environment), "/lib/python3*/site-packages/nvidia/*/lib");
    add(variable(environment), "/lib");
  }
  for (const char* toolkit : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const char* folder : toolkit_folders) add(variable(toolkit), folder);
  }
  return folders;
}

/// From the newest release down. A pattern may stand for several folders, whose names tell nothing of that.
void add_files_in(const std::string& folder, std::vector<std::string>& files) {
  glob_t found{};
  glob((folder + "/" + std::string(file_stem) + ".*").c_str(), 0, nullptr, &found);
  const auto first = files.insert(files.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::stable_sort(first, files.end(), [](const std::string& one, const std::string& other) {
    return strverscmp(base_name(one).data(), base_name(other).data()) > 0;
  });
}

/// "12" for libcudart.so.12.8.90, and empty for a name without a version.
std::string_view major_version_of(std::string_view path) {
  constexpr std::string_view suffix = ".so.";
  const std::string_view name = base_name(path);
  const std::size_t place = name.find(suffix);
  return place == std::string_view::npos ? "" : split(name.substr(place + suffix.size()), '.').front();
}

/// The likeliest first. Those of the process's own CUDA lead, since the driver and the GPU are known to suit it.
std::vector<std::string> files_to_try(const std::vector<std::string>& loaded) {
  std::vector<std::string> files;
  for (const std::string& folder : folders_to_search(loaded)) add_files_in(folder, files);
  files.insert(files.end(), {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8", "libcupti.so"});
  for (const char* folder : toolkit_folders) add_files_in(std::string("/usr/local/cuda") + folder, files);
  if (const auto runtime = std::ranges::find_if(loaded, is_cuda_runtime); runtime != loaded.end()) {
    const std::string_view own = major_version_of(*runtime);
    std::stable_partition(files.begin(), files.end(),
                          [&](const std::string& file) { return !own.empty() && major_version_of(file) == own; });
  }
  return files;
}

}  // namespace

Library find_library() {
  const std::vector<std::string> loaded = loaded_files();
  for (const std::string& file : loaded) {
    if (base_name(file).starts_with("libcupti")) return Library::if_loaded(file.c_str());
  }
  for (const std::string& file : files_to_try(loaded)) {
    if (Library library = Library::load(file.c_str()); library.is_loaded()) return library;
  }
  return {};
}

bool is_calling_us() {
  std::array<void*, 64> callers{};
  const int count = backtrace(callers.data(), callers.size());
  return std::any_of(callers.begin(), callers.begin() + count, [](void* caller) {
    Dl_info place{};
    return dladdr(caller, &place) != 0 && base_name(place.dli_fname).starts_with("libcupti");
  });
}

}  // namespace gpufacts::cupti
