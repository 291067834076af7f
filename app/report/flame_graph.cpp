#include "report/flame_graph.hpp"

#include <cmath>

#include "analysis/findings/case.hpp"
#include "analysis/folded_stacks.hpp"
#include "base/format.hpp"

namespace gpufacts {
namespace {

/// Narrower frames could not be read even after zooming, and would only make the page large.
constexpr double least_drawn_share = 0.001;
/// Browsers flatten elements that are nested a few hundred deep.
constexpr std::size_t most_depth = 100;

struct Flame {
  std::string label;
  std::string source{};
  Origin origin = Origin::framework;
  double seconds = 0;
  std::vector<Flame> callees{};

  /// Equal frames of different processes become one.
  Flame& callee(const StackFrame& frame) {
    const std::string name = frame_label(frame);
    const auto known = std::ranges::find(callees, name, &Flame::label);
    if (known != callees.end()) return *known;
    return callees.emplace_back(Flame{.label = name, .source = frame.line.source, .origin = frame.origin});
  }
};

void add_stack(Flame& root, const Stacks& stacks, StackId stack, double seconds) {
  std::vector<StackId> path = folded_path(stacks, stack);
  // Between two frames that tell something, such as a model and its layer, the framework only passes the call on.
  std::erase_if(path, [&, last = path.empty() ? 0 : path.back()](StackId id) {
    return id != last && stacks.frames.at(id).origin == Origin::framework;
  });
  path.resize(std::min(path.size(), most_depth));
  root.seconds += seconds;
  if (path.empty()) root.callee({.function = "(no Python stack)"}).seconds += seconds;
  Flame* flame = &root;
  for (const StackId id : path) {
    flame = &flame->callee(stacks.frames.at(id));
    flame->seconds += seconds;
  }
}

std::string_view css_class(Origin origin) {
  return origin == Origin::own ? "own" : origin == Origin::library ? "library" : "framework";
}

Html drawn(Flame flame, double caller_seconds, double all_seconds) {
  Html content = Html::element("p", formatted("{}: {}, {}{}", flame.label, percent_text(flame.seconds / all_seconds),
                                              display(flame.seconds, Unit::seconds),
                                              flame.source.empty() ? "" : formatted(" `{}`", flame.source)));
  std::ranges::stable_sort(flame.callees, std::greater(), &Flame::seconds);
  for (Flame& callee : flame.callees) {
    if (callee.seconds >= least_drawn_share * all_seconds)
      content += drawn(std::move(callee), flame.seconds, all_seconds);
  }
  // Rounded down, so that the last of a row never wraps.
  const double width = std::floor(1e4 * flame.seconds / caller_seconds) / 100;
  return Html::element(formatted(R"(div class="{}" style="width:{:.2f}%")", css_class(flame.origin), width), content);
}

Html legend() {
  const auto key = [](Origin origin, std::string_view words) {
    return Html::element(formatted(R"(span class="key {}")", css_class(origin)), words);
  };
  return Html::element(R"(p class="faint")", key(Origin::own, "your code") + key(Origin::library, "libraries") +
                                                 key(Origin::framework, "frameworks") +
                                                 " Click a frame to zoom in, and one above it to zoom out.");
}

}  // namespace

Html flame_graph(std::string_view title, const Profile& profile, double StackUse::*seconds) {
  Flame root{.label = "All"};
  bool has_stacks = false;
  for (const TracedProcess& process : profile.processes) {
    for (const StackUse& use : process.whole.stacks) {
      if (use.*seconds <= 0) continue;
      add_stack(root, process.stacks, use.stack, use.*seconds);
      has_stacks |= use.stack != 0;
    }
  }
  if (!has_stacks) return {};
  const double all = root.seconds;
  return Html::element("h2", title) + Html::element(R"(div class="flame")", drawn(std::move(root), all, all)) +
         legend();
}

}  // namespace gpufacts
