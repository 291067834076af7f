#include "os/pods.hpp"

#include <optional>

#include "base/text.hpp"
#include "os/files.hpp"

// Kubernetes allows no underscore in any of these names.
namespace gpufacts {
namespace {

/// The three parts between underscores that stand before this ending, in the first name of the folder that has it.
Reading<std::vector<std::string>> parts_of_name(std::string_view folder, const std::string& ending) {
  const Reading<std::vector<std::string>> names = list_directory(system_path(folder));
  if (names.is(Reason::no_permission)) return Missing{Reason::no_permission, std::string(folder) + " cannot be listed"};
  for (const std::string& name : names.value_or({})) {
    if (!name.ends_with(ending)) continue;
    const auto parts = split(std::string_view(name).substr(0, name.size() - ending.size()), '_');
    if (parts.size() == 3) return std::vector<std::string>(parts.begin(), parts.end());
  }
  return Missing{Reason::no_data, "the node's log folders do not name it"};
}

}  // namespace

PodNames pod_names_of(const Membership& membership) {
  if (!membership.pod) return {membership.pod.missing(), membership.pod.missing(), membership.pod.missing()};
  // POD_NAMESPACE_CONTAINER-ID.log
  const auto log = membership.container.map(
      [](const std::string& id) { return parts_of_name("/var/log/containers", "-" + id + ".log"); });
  if (log) return {.pod = log->at(0), .pod_namespace = log->at(1), .container = log->at(2)};
  // NAMESPACE_POD_UID
  const auto folder = parts_of_name("/var/log/pods", *membership.pod);
  if (folder) return {.pod = folder->at(1), .pod_namespace = folder->at(0), .container = log.missing()};
  return {folder.missing(), folder.missing(), log.missing()};
}

}  // namespace gpufacts
