#include "history/schema.hpp"

#include "base/format.hpp"
#include "history/series.hpp"

namespace gpufacts::history {
namespace {

constexpr std::string_view fixed_tables = R"(
CREATE TABLE recordings (id INTEGER PRIMARY KEY, start INTEGER NOT NULL, stop INTEGER NOT NULL,
  was_stopped INTEGER NOT NULL DEFAULT 0);
CREATE INDEX recordings_by_start ON recordings (start);
CREATE TABLE reasons (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);

CREATE TABLE fact_keys (id INTEGER PRIMARY KEY, scope TEXT NOT NULL, item INTEGER NOT NULL, mig INTEGER NOT NULL,
  field TEXT NOT NULL, UNIQUE (scope, item, mig, field));
CREATE TABLE fact_values (fact INTEGER, time INTEGER, value, reason TEXT, PRIMARY KEY (fact, time)) WITHOUT ROWID;
CREATE VIEW facts AS SELECT time, scope, item, mig, field, value, reason FROM fact_values JOIN fact_keys ON id = fact;

CREATE TABLE events (time REAL, id TEXT, gpu INTEGER, subject TEXT, uuid TEXT, severity TEXT, message TEXT,
  advice TEXT, seconds REAL, pid INTEGER, user TEXT, command TEXT, PRIMARY KEY (time, id, gpu, subject)) WITHOUT ROWID;
CREATE INDEX check_events ON events (time) WHERE id = 'check';

CREATE TABLE holders (id INTEGER PRIMARY KEY, gpu INTEGER, uuid TEXT, is_nobody INTEGER, user TEXT, job TEXT, pod TEXT,
  namespace TEXT, container TEXT, UNIQUE (gpu, uuid, is_nobody, user, job, pod, namespace, container));
CREATE TABLE usage (span INTEGER, time INTEGER, holder INTEGER, gpu_seconds REAL, idle_seconds REAL,
  judged_seconds REAL, energy REAL, energy_seconds REAL, peak_of_user INTEGER, peak_of_job INTEGER,
  peak_of_pod INTEGER, peak_of_gpu INTEGER, PRIMARY KEY (span, time, holder)) WITHOUT ROWID;
)";

constexpr std::string_view changes_in_version_2 = R"(
ALTER TABLE events ADD COLUMN summary TEXT;
ALTER TABLE events ADD COLUMN evidence TEXT;
ALTER TABLE events ADD COLUMN count INTEGER;
ALTER TABLE events ADD COLUMN job TEXT;
ALTER TABLE usage ADD COLUMN utilization REAL;
ALTER TABLE usage ADD COLUMN utilization_seconds REAL;
ALTER TABLE usage ADD COLUMN activity REAL;
ALTER TABLE usage ADD COLUMN activity_seconds REAL;
ALTER TABLE usage ADD COLUMN first_second INTEGER;
ALTER TABLE usage ADD COLUMN last_second INTEGER;
ALTER TABLE recordings ADD COLUMN clock_step INTEGER NOT NULL DEFAULT 0;
)";

std::string first_schema() {
  std::string sql(fixed_tables);
  sql += formatted(
      "CREATE TABLE processes (id INTEGER PRIMARY KEY, last_seen INTEGER, began REAL, gpu INTEGER, mig INTEGER, "
      "reasons INTEGER{});\n",
      process_description_names());
  for (const Series& series : all_series()) sql += series.schema();
  return sql;
}

}  // namespace

// Adding a column rewrites no row, so it takes neither time nor room.
std::string schema_changes_after(std::int64_t version) {
  return (version == 0 ? first_schema() : "") + std::string(changes_in_version_2);
}

}  // namespace gpufacts::history
