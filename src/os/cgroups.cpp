#include "os/cgroups.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts {
namespace {

bool consists_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view without_unit_suffix(std::string_view name) {
  return name.ends_with(".scope") || name.ends_with(".slice") ? name.substr(0, name.size() - 6) : name;
}

// Every runtime ends the name in 64 hexadecimal digits: docker/ID, docker-ID.scope, cri-containerd-ID.scope.
std::optional<std::string> container_in(std::string_view name) {
  const std::string_view id = name.substr(name.find_last_of("-:") + 1);
  if (id.size() != 64 || !consists_of(id, "0123456789abcdef")) return std::nullopt;
  return std::string(id);
}

// podUID; under systemd kubepods-burstable-podUID.slice with underscores for hyphens, which :cri-containerd:ID may
// follow. A static pod's UID has no hyphens. The length tells it from Podman's libpod-ID.
std::optional<std::string> pod_in(std::string_view folder) {
  const std::string_view name = without_unit_suffix(folder.substr(0, folder.find(':')));
  const std::size_t tag = name.rfind("pod");
  if (tag == std::string_view::npos) return std::nullopt;
  const std::string_view digits = name.substr(tag + 3);
  if ((digits.size() != 32 && digits.size() != 36) || !consists_of(digits, "0123456789abcdef-_")) return std::nullopt;
  std::optional<std::string> uid(digits);
  std::replace(uid->begin(), uid->end(), '_', '-');
  return uid;
}

// job_ID; from Slurm 26.05 on, the job's SLUID: an s and 13 digits of base 32.
std::optional<std::string> slurm_job_in(std::string_view name) {
  constexpr std::size_t sluid_size = 14;
  if (name.size() == sluid_size && name.front() == 's' &&
      consists_of(name.substr(1), "0123456789ABCDEFGHJKMNPQRSTVWXYZ"))
    return std::string(name);
  if (!name.starts_with("job_") || !consists_of(name.substr(4), "0123456789")) return std::nullopt;
  return std::string(name.substr(4));
}

}  // namespace

Membership membership_in(const Reading<std::string>& cgroups) {
  const Missing none = cgroups ? Missing{Reason::no_data, "the process is not in one"} : cgroups.missing();
  Membership membership{.container = none, .pod = none, .slurm_job = none};
  if (!cgroups) return membership;
  for (const std::string_view line : split(*cgroups, '\n')) {
    for (const std::string_view folder : split(line, '/')) {
      const std::string_view name = without_unit_suffix(folder);
      if (const auto container = container_in(name)) membership.container = *container;
      if (const auto pod = pod_in(name)) membership.pod = *pod;
      if (const auto job = slurm_job_in(name); job && contains(line, "slurm")) membership.slurm_job = *job;
    }
  }
  return membership;
}

}  // namespace gpufacts
