#include "profile/names.hpp"

#include "base/format.hpp"

namespace gpufacts::profile {
namespace {

constexpr std::size_t most_kernel_kinds = 4096;
/// Further kernels lose their names and keep their classes, which takes the rest of the room.
constexpr std::size_t most_kernel_names = 3900;
constexpr std::string_view nameless = "(too many to name)";
constexpr std::size_t most_doings = 4096;
constexpr std::size_t most_functions = 16384;

Doing doing_in(std::span<const Frame> frames) {
  // The outermost known call decides: a loader's own work may compile, and a checkpoint waits for copies.
  const auto known = std::ranges::find_if(frames, [](const Frame& frame) { return frame.function->cause.has_value(); });
  auto callee = known;
  while (callee != frames.begin() && !callee[-1].function->is_users) --callee;

  Doing doing;
  if (callee != frames.begin()) doing.place = {.file = callee[-1].function->file, .line = callee[-1].line};
  if (known != frames.end()) doing.cause = known->function->cause;
  const auto inside = std::find_if(known != frames.end() ? known : callee, frames.end(),
                                   [](const Frame& frame) { return !frame.function->full_name.empty(); });
  if (inside != frames.end()) doing.place.inside = inside->function->full_name;
  return doing;
}

}  // namespace

Names::Names(SourceReader read_source)
    : read_source_(std::move(read_source)),
      kernels_({.name = std::string(nameless)}, most_kernel_kinds),
      doings_({}, most_doings) {}

std::uint32_t Names::add_kernel(KernelKind kind) {
  if (kernels_.all().size() >= most_kernel_names && !kernels_.has(kind)) kind.name = nameless;
  return kernels_.number_of(std::move(kind));
}

const catalog::PythonFunction& Names::add_function(std::string_view file, std::string_view name) {
  static const auto& unknown = *new catalog::PythonFunction;
  const std::string key = formatted("{} {}", name, file);
  if (const auto known = functions_.find(key); known != functions_.end()) return known->second;
  if (functions_.size() == most_functions) return unknown;
  return functions_[key] = catalog::describe_function(file, name);
}

std::uint32_t Names::add_stack(std::span<const Frame> frames) {
  const std::uint32_t number = doings_.number_of(doing_in(frames));
  const Place& place = doings_[number].place;
  const auto [source, is_new] = sources_.try_emplace({place.file, place.line});
  // The file may be edited long before the run ends.
  if (is_new && place.file.starts_with('/')) source->second = read_source_(place.file, place.line);
  return number;
}

Place Names::with_source(Place place) const {
  if (const auto known = sources_.find({place.file, place.line}); known != sources_.end()) place.source = known->second;
  return place;
}

Framework Names::framework() const {
  std::map<Framework, std::size_t> votes;
  for (const KernelKind& kind : kernels_.all()) ++votes[kind.framework];
  votes.erase(Framework::unknown);
  // A program may load its data with one framework and compute with another, so kernels go first.
  if (votes.empty()) {
    for (const auto& [key, function] : functions_) ++votes[function.framework];
    votes.erase(Framework::unknown);
  }
  const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return most != votes.end() ? most->first : Framework::unknown;
}

}  // namespace gpufacts::profile
