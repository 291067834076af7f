#include "history/facts.hpp"

#include "history/series.hpp"
#include "model/throttle.hpp"

namespace gpufacts::history {
namespace {

using Records = std::map<RecordKey, Record>;

constexpr std::array stored_scopes{Scope::system,       Scope::gpu,       Scope::pair,
                                   Scope::other_device, Scope::rdma_port, Scope::pci_device};

FieldSet fields_kept_as_facts() {
  FieldSet fields = FieldSet::all_but(live);
  for (const Series& series : all_series()) {
    for (const Column& column : series.columns) fields.remove(column.field);
  }
  // They follow from the mask of reasons, and from the row's time.
  for (const throttle::Flag& flag : throttle::flags) fields.remove(flag.key);
  return fields.remove(GpuKey("throttling")).remove(SystemKey("timestamp"));
}

Records records_of(const Snapshot& snapshot) {
  static const FieldSet kept = fields_kept_as_facts();
  Records records;
  const auto add = [&](const RecordKey& key, const Record& record) { (records[key] = record).keep_only(kept); };
  const auto add_list = [&](Scope scope, const auto& list) {
    for (std::int64_t place = 0; const Record& record : list) add({scope, place++, no_instance}, record);
  };
  add({Scope::system, 0, no_instance}, snapshot.system);
  for (const Gpu& gpu : snapshot.gpus) {
    add({Scope::gpu, gpu.index(), no_instance}, gpu);
    for (const Gpu& instance : gpu.mig) add({Scope::gpu, gpu.index(), instance.index()}, instance);
  }
  add_list(Scope::pair, snapshot.pairs);
  add_list(Scope::other_device, snapshot.other_devices);
  add_list(Scope::rdma_port, snapshot.node.rdma_ports);
  add_list(Scope::pci_device, snapshot.node.pci_devices);
  return records;
}

Records records_at(Database& database, Second time) {
  constexpr std::string_view newest_of_each =
      "SELECT scope, item, mig, field, value, reason FROM fact_keys CROSS JOIN fact_values ON fact = id "
      "AND time = (SELECT max(time) FROM fact_values WHERE fact = id AND time <= ?)";
  Records records;
  database.for_each_row(newest_of_each, {time}, [&](const Row& row) {
    const auto* scope =
        std::ranges::find(stored_scopes, row.text(0).value_or(""), [](Scope one) { return name_of(one); });
    const Field* field = scope != stored_scopes.end() ? find_field(*scope, row.text(3).value_or("")) : nullptr;
    if (field == nullptr) return;  // a later release's
    const std::optional<Value> value = value_in(row, 4, *field);
    const std::optional<std::string> reason = row.text(5);
    if (!value && !reason) return;  // it has gone
    const RecordKey key{*scope, row.integer(1).value_or(0), row.integer(2).value_or(no_instance)};
    records[key].put(*field, value ? Reading<Value>(*value) : parse_missing(*reason));
  });
  return records;
}

void store(Database& database, Second time, const RecordKey& key, const Field& field, const Reading<Value>* reading) {
  const Cells names{std::string(name_of(key.scope)), key.item, key.instance, std::string(field.name)};
  database.run("INSERT OR IGNORE INTO fact_keys VALUES (NULL, ?, ?, ?, ?)", names);
  const auto id = database.integer("SELECT id FROM fact_keys WHERE (scope, item, mig, field) = (?, ?, ?, ?)", names);
  const bool has_reason = reading != nullptr && !*reading;
  database.run("INSERT OR REPLACE INTO fact_values VALUES (?, ?, ?, ?)",
               {cell_or_null(id), time, reading != nullptr ? cell_of(*reading) : Cell(),
                has_reason ? Cell(reading->missing().text()) : Cell()});
}

void store_changes(Database& database, Second time, const RecordKey& key, const Record& before, const Record& now) {
  if (before == now) return;
  for (const auto& [field, reading] : now.entries()) {
    if (!before.holds(*field) || before.get(*field) != reading) store(database, time, key, *field, &reading);
  }
  for (const Record::Entry& entry : before.entries()) {
    if (!now.holds(*entry.field)) store(database, time, key, *entry.field, nullptr);
  }
}

void add_gpu(Snapshot& snapshot, const RecordKey& key, const Record& record) {
  Gpu gpu{{record}, {}, {}};
  gpu.set("index", key.instance == no_instance ? key.item : key.instance);
  if (key.instance == no_instance) {
    snapshot.gpus.push_back(std::move(gpu));
  } else if (!snapshot.gpus.empty() && snapshot.gpus.back().index() == key.item) {
    snapshot.gpus.back().mig.push_back(std::move(gpu));
  }
}

}  // namespace

void FactWriter::add(Database& database, const Moment& moment) {
  const Second time = moment.second();
  if (std::exchange(next_second_, time + 1) != time) known_ = records_at(database, time);
  Records now = records_of(moment.snapshot);
  for (const auto& [key, record] : now) store_changes(database, time, key, known_[key], record);
  for (const auto& [key, record] : known_) {
    if (!now.contains(key)) store_changes(database, time, key, record, {});
  }
  known_ = std::move(now);
}

Snapshot facts_at(Database& database, Second time) {
  Snapshot snapshot;
  for (const auto& [key, record] : records_at(database, time)) {
    switch (key.scope) {
      case Scope::system: snapshot.system = {record}; break;
      case Scope::gpu: add_gpu(snapshot, key, record); break;
      case Scope::pair: snapshot.pairs.push_back({record}); break;
      case Scope::other_device: snapshot.other_devices.push_back({record}); break;
      case Scope::rdma_port: snapshot.node.rdma_ports.push_back({record}); break;
      default: snapshot.node.pci_devices.push_back({record});
    }
  }
  if (std::ranges::any_of(snapshot.pairs, [](const Pair& pair) { return !pair["a"] || !pair["b"]; }))
    database.refuse_as_damaged();
  return snapshot;
}

std::optional<std::string> last_host_name(Database& database) {
  std::optional<std::string> name;
  database.for_each_row(
      "SELECT value FROM fact_keys CROSS JOIN fact_values ON id = fact "
      "WHERE field = 'host.name' AND value IS NOT NULL ORDER BY time DESC LIMIT 1",
      {}, [&](const Row& row) { name = row.text(0); });
  return name;
}

std::vector<GpuId> every_gpu(Database& database) {
  std::vector<GpuId> gpus;
  database.for_each_row(
      "SELECT DISTINCT item, value FROM fact_keys CROSS JOIN fact_values ON fact = id "
      "WHERE scope = ? AND mig = ? AND field = 'uuid'",
      {std::string(name_of(Scope::gpu)), no_instance}, [&](const Row& row) {
        gpus.push_back({static_cast<unsigned>(row.integer(0).value_or(0)), row.text(1).value_or("")});
      });
  return gpus;
}

}  // namespace gpufacts::history
