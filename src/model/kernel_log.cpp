#include "model/kernel_log.hpp"

#include <set>

#include "base/text.hpp"

namespace gpufacts {
namespace {

bool is_the_same_host(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  return lower(other) == lower(one) || (!one.empty() && lower(other).starts_with(lower(one) + "."));
}

}  // namespace

std::vector<std::string> KernelLog::hosts() const {
  std::set<std::string> names;
  for (const LogEvent& event : events) {
    if (!event.host.empty()) names.insert(event.host);
  }
  std::vector<std::string> distinct(names.begin(), names.end());
  std::erase_if(distinct, [&](const std::string& name) {
    return contains(name, ".") && names.contains(name.substr(0, name.find('.')));
  });
  return distinct;
}

KernelLog KernelLog::of_host(std::string_view host) const {
  KernelLog own{.events = {}, .is_saved = is_saved};
  for (const LogEvent& event : events) {
    if (is_the_same_host(event.host, host)) own.events.push_back(event);
  }
  return own;
}

std::optional<KernelLog> KernelLog::of_machine(std::string_view host) const {
  if (hosts().size() < 2) return *this;
  KernelLog own = of_host(host);
  return host.empty() || own.events.empty() ? std::nullopt : std::optional(std::move(own));
}

}  // namespace gpufacts
