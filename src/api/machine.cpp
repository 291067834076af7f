#include <gpufacts/machine.hpp>

#include "base/format.hpp"
#include "collect/collect.hpp"
#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {

struct Machine::Contents {
  Snapshot snapshot;
};

struct Facts::Source {
  std::shared_ptr<const void> owner;
  Scope scope;
  const Record* record;

  template <class Row>
  static Facts of(const Row& row, std::shared_ptr<const void> owner) {
    return Facts(std::make_shared<Source>(Source{std::move(owner), Row::scope, &row}));
  }
  template <class Row>
  static std::vector<Facts> of(const std::vector<Row>& rows, const std::shared_ptr<const void>& owner) {
    std::vector<Facts> all;
    all.reserve(rows.size());
    for (const Row& row : rows) all.push_back(of(row, owner));
    return all;
  }

  [[nodiscard]] const Gpu* gpu() const { return scope == Scope::gpu ? static_cast<const Gpu*>(record) : nullptr; }

  const Reading<Value>& get(std::string_view name, Type type, Type or_type) const {
    const Field& field = field_named(scope, name);
    if (field.type() != type && field.type() != or_type) {
      throw Error(ErrorCode::bad_input, formatted("the field \"{}\" is of type {}", name, name_of(field.type())));
    }
    return record->get(field);
  }
};

Reading<Value> Facts::operator[](std::string_view name) const {
  return source_->record->get(field_named(source_->scope, name));
}

Reading<std::string> Facts::text(std::string_view name) const {
  return source_->get(name, Type::text, Type::text).map([](const Value& value) {
    return std::get<std::string>(value);
  });
}

Reading<double> Facts::number(std::string_view name) const {
  return source_->get(name, Type::integer, Type::real).map(as_number);
}

Reading<bool> Facts::flag(std::string_view name) const {
  return source_->get(name, Type::flag, Type::flag).map([](const Value& value) { return std::get<bool>(value); });
}

Reading<std::vector<Facts>> Facts::processes() const {
  if (source_->gpu() == nullptr) return Reason::not_supported;
  return source_->gpu()->processes.map([&](const auto& processes) { return Source::of(processes, source_->owner); });
}

std::vector<Facts> Facts::instances() const {
  return source_->gpu() != nullptr ? Source::of(source_->gpu()->mig, source_->owner) : std::vector<Facts>{};
}

Machine Machine::read(const ReadOptions& options) {
  Request request{options.fields.empty() ? FieldSet::all_but(live) : FieldSet::of(Scope::system)};
  for (const std::string& name : options.fields) request.fields.add(fields_called(name));
  if (!options.gpus.empty()) request.selection = Selection(options.gpus);
  request.timeout_seconds = checked_timeout(options.timeout_seconds);
  request.may_wake = options.may_wake;
  return Machine(std::make_shared<Contents>(Contents{collect(request)}));
}

Machine Machine::load(const std::string& path) {
  return Machine(std::make_shared<Contents>(Contents{load_snapshot(path)}));
}

Machine Machine::demo() { return Machine(std::make_shared<Contents>(Contents{demo_snapshot()})); }

Facts Machine::system() const { return Facts::Source::of(contents_->snapshot.system, contents_); }

std::vector<Facts> Machine::gpus() const { return Facts::Source::of(contents_->snapshot.gpus, contents_); }

std::vector<Facts> Machine::pairs() const { return Facts::Source::of(contents_->snapshot.pairs, contents_); }

std::vector<Facts> Machine::other_devices() const {
  return Facts::Source::of(contents_->snapshot.other_devices, contents_);
}

std::vector<std::string> Machine::problems() const {
  std::vector<std::string> problems;
  for (const Problem& problem : contents_->snapshot.problems)
    problems.push_back(problem.message + " " + problem.advice);
  return problems;
}

std::string Machine::json() const { return json_text(to_json(contents_->snapshot)) + "\n"; }

std::string_view version() noexcept { return GPUFACTS_VERSION; }

}  // namespace gpufacts
