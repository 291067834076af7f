#include "profile/definitions.hpp"

#include "base/text.hpp"
#include "catalog/kernels.hpp"

namespace gpufacts::profile {
namespace {

constexpr std::uint32_t copy_kinds = static_cast<std::uint32_t>(protocol::CopyKind::fill) + 1;
/// It follows the copies in the list of kinds.
constexpr std::uint32_t nameless_kind = copy_kinds;

template <class T>
void define(std::vector<T>& table, const TracerRecord& record, T item) {
  const std::uint32_t id = record.id("id", protocol::most_ids);
  if (id == 0) return;
  if (id >= table.size()) table.resize(id + 1, T(table.front()));
  table[id] = std::move(item);
}

/// "cuMemcpyDtoHAsync_v2_ptsz" is "cuMemcpyDtoHAsync".
Symbol symbol_in(const TracerRecord& record) {
  const std::string_view function = record.text("function");
  const KernelClass kernel_class = catalog::kind_of_kernel(std::string(record.text())).kernel_class;
  return {.kind = static_cast<CallKind>(record.id("kind", static_cast<std::uint32_t>(CallKind::other) + 1)),
          .function = valid_utf8(function.substr(0, function.find('_'))),
          .is_optimizer = kernel_class == KernelClass::optimizer,
          .is_collective = kernel_class == KernelClass::communication};
}

LaunchShape shape_in(const TracerRecord& record) {
  const auto triple = [&](std::string_view key) {
    std::vector<std::int64_t> sizes = record.numbers(key);
    sizes.resize(3);
    return std::array{sizes[0], sizes[1], sizes[2]};
  };
  return {.grid = triple("grid"),
          .block = triple("block"),
          .registers = record.number("registers"),
          .shared_bytes = record.number("shared")};
}

catalog::Operator operator_in(const TracerRecord& record) {
  const auto without_namespace = [](std::string_view name) {
    return valid_utf8(name.substr(name.find(':') == std::string_view::npos ? 0 : name.rfind(':') + 1));
  };
  return {.name = without_namespace(record.text()),
          .outer_name = without_namespace(record.text("outer")),
          .inputs = catalog::parse_arguments(record.text("inputs")),
          .outputs = catalog::parse_arguments(record.text("outputs"))};
}

}  // namespace

Definitions::Definitions(python::Sources& sources) : sources_(sources), kinds_of_names_{nameless_kind} {
  for (std::uint32_t kind = 0; kind < copy_kinds; ++kind) {
    kinds_.push_back(catalog::kind_of_copy(static_cast<protocol::CopyKind>(kind)));
  }
  kinds_.push_back({.name = "(too many to name)"});
}

void Definitions::add_name(const TracerRecord& record) {
  if (kinds_.size() > protocol::most_ids) return;
  const KernelKind kind = catalog::kind_of_kernel(std::string(record.text()));
  const auto [place, is_new] = places_of_kinds_.try_emplace(kind, kinds_.size());
  if (is_new) kinds_.push_back(kind);
  define(kinds_of_names_, record, place->second);
}

void Definitions::add_frame(const TracerRecord& record) {
  const auto next_id = static_cast<std::uint32_t>(stacks_.frames.size());
  if (record.id("id", protocol::most_frames) != next_id) return;
  const std::uint32_t function_id = record.id("function", protocol::most_ids);
  const catalog::PythonFunction& function = entry(functions_, function_id);
  StackFrame frame{.caller = record.id("caller", next_id),
                   .function = function.name,
                   .origin = function.origin,
                   .line = {.file = function.file, .line = record.number("line")}};
  if (frame.origin != Origin::framework) {
    // The file may be edited long before the run ends.
    const auto [known, is_new] = lines_.try_emplace({function_id, frame.line.line});
    if (is_new) {
      known->second.source = sources_.line(function.file, frame.line.line);
      for (const std::int64_t loop : sources_.loops_around(function.file, frame.line.line)) {
        known->second.loops.push_back(
            {.file = function.file, .line = loop, .source = sources_.line(function.file, loop)});
      }
    }
    frame.line.source = known->second.source;
  }
  stacks_.frames.push_back(std::move(frame));
  functions_of_frames_.push_back(function_id);
}

bool Definitions::add(const TracerRecord& record) {
  const std::string_view kind = record.kind();
  if (kind == "name") {
    add_name(record);
  } else if (kind == "frame") {
    add_frame(record);
  } else if (kind == "symbol") {
    define(symbols_, record, symbol_in(record));
  } else if (kind == "shape") {
    define(shapes_, record, shape_in(record));
  } else if (kind == "operator") {
    define(operators_, record, operator_in(record));
  } else if (kind == "function") {
    define(functions_, record, catalog::describe_function(record.text(), valid_utf8(record.text("name"))));
  } else {
    return false;
  }
  return true;
}

std::uint32_t Definitions::kind_of_kernel(std::uint32_t name) const { return entry(kinds_of_names_, name); }

std::uint32_t Definitions::kind_of_copy(std::int64_t copy_kind) {
  return copy_kind >= 0 && copy_kind < copy_kinds ? static_cast<std::uint32_t>(copy_kind) : nameless_kind;
}

StackId Definitions::stack_in(const TracerRecord& record) const {
  return record.id("stack", static_cast<std::uint32_t>(stacks_.frames.size()));
}

StackMeaning Definitions::meaning_of(StackId stack) const {
  return gpufacts::meaning_of(stacks_, stack, [&](StackId frame) -> const catalog::PythonFunction& {
    return entry(functions_, functions_of_frames_[frame]);
  });
}

std::span<const SourceLine> Definitions::loops_around(StackId frame) const {
  const auto known = lines_.find({functions_of_frames_[frame], stacks_.frames[frame].line.line});
  return known != lines_.end() ? known->second.loops : std::span<const SourceLine>();
}

Framework Definitions::framework() const {
  std::map<Framework, std::size_t> votes;
  if (operators_.size() > 1) votes[Framework::pytorch] = operators_.size() - 1;
  for (const KernelKind& kind : kinds_) ++votes[kind.framework];
  votes.erase(Framework::unknown);
  // A program may load its data with one framework and compute with another, so kernels go first.
  if (votes.empty()) {
    for (const catalog::PythonFunction& function : functions_) ++votes[function.framework];
    votes.erase(Framework::unknown);
  }
  const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return most != votes.end() ? most->first : Framework::unknown;
}

}  // namespace gpufacts::profile
