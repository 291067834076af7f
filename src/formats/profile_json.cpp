#include "formats/profile_json.hpp"

#include "base/text.hpp"

namespace gpufacts {
namespace {

// Shared among the GPUs. Smaller rows are summed by class or cause, so the lists still add up.
constexpr std::size_t most_kernel_rows = 4000;
constexpr std::size_t most_idle_rows = 1000;

std::vector<KernelUse> largest_and_rest(const std::vector<KernelUse>& all, std::size_t limit) {
  std::vector<KernelUse> rows(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(limit, all.size())));
  std::map<KernelClass, KernelUse> rest;
  for (std::size_t i = rows.size(); i < all.size(); ++i) {
    KernelUse& sum = rest[all[i].kind.kernel_class];
    sum.kind = {.name = "(smaller kernels)", .kernel_class = all[i].kind.kernel_class};
    sum.count += all[i].count;
    sum.seconds += all[i].seconds;
    sum.share += all[i].share;
  }
  for (const auto& [kind, sum] : rest) rows.push_back(sum);
  return rows;
}

std::vector<IdleUse> largest_and_rest(const std::vector<IdleUse>& all, std::size_t limit) {
  std::vector<IdleUse> rows(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(limit, all.size())));
  std::map<IdleCause, IdleUse> rest;
  for (std::size_t i = rows.size(); i < all.size(); ++i) {
    IdleUse& sum = rest[all[i].cause];
    sum = {.cause = all[i].cause, .seconds = sum.seconds + all[i].seconds, .share = sum.share + all[i].share};
  }
  for (const auto& [cause, sum] : rest) rows.push_back(sum);
  return rows;
}

Json kernel_json(const KernelUse& use, std::int64_t gpu) {
  return JsonObject()
      .add("name", use.kind.name)
      .add("class", id_of(use.kind.kernel_class))
      .add("gpu", gpu)
      .add("count", use.count)
      .add("seconds", use.seconds)
      .add("share", 100 * use.share)
      .done();
}

Json idle_json(const IdleUse& use, std::int64_t gpu) {
  JsonObject object;
  object.add("cause", id_of(use.cause)).add("gpu", gpu);
  add_place(object, use.place);
  return object.add_or_null("source", unless_empty(use.place.source))
      .add_or_null("inside", unless_empty(use.place.inside))
      .add("seconds", use.seconds)
      .add("share", 100 * use.share)
      .done();
}

Json step_json(const Step& step) {
  return JsonObject()
      .add("seconds", step.seconds)
      .add("energy", step.energy)
      .add("count", step.count)
      .add("kernels", step.kernels)
      .add("micro_batch", step.is_micro_batch)
      .add("start", step.span.start)
      .add("end", step.span.end)
      .with_reasons();
}

Json region_json(const RegionUse& use) {
  return JsonObject()
      .add("name", use.name)
      .add("timing", use.is_timed_on_gpu ? "gpu" : "host")
      .add("count", use.count)
      .add("seconds", use.seconds)
      .add("median_seconds", use.median_seconds())
      .done();
}

}  // namespace

void add_place(JsonObject& object, const Place& place) {
  object.add_or_null("file", unless_empty(place.file))
      .add_or_null("line", place.file.empty() ? std::nullopt : std::optional(place.line));
}

void add_profile(JsonObject& document, const Profile& profile) {
  document.add("traced_seconds", profile.traced_seconds()).add("dropped", profile.dropped);
  if (profile.step) {
    document.add("step", step_json(*profile.step));
  } else {
    document.add("step", profile.step.missing());
  }
  Json::Array kernels;
  Json::Array idle;
  for (const GpuProfile& gpu : profile.gpus) {
    for (const KernelUse& use : largest_and_rest(gpu.kernels, most_kernel_rows / profile.gpus.size())) {
      kernels.push_back(kernel_json(use, gpu.index));
    }
    for (const IdleUse& use : largest_and_rest(gpu.idle, most_idle_rows / profile.gpus.size())) {
      idle.push_back(idle_json(use, gpu.index));
    }
  }
  document.add("kernels", std::move(kernels)).add("idle", std::move(idle));
  document.add("regions", json_array(profile.regions, region_json));
}

}  // namespace gpufacts
