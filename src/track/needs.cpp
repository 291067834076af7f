#include "track/needs.hpp"

namespace gpufacts::track {

void Needs::add(const Needs& other) {
  interval_seconds = std::min(interval_seconds, other.interval_seconds);
  fields.add(other.fields);
  slow_fields.add(other.slow_fields);
  instances |= other.instances;
  energy |= other.energy;
  throttling |= other.throttling;
  xids |= other.xids;
}

Request Needs::request() const {
  Request request{.fields = fields, .slow_fields = slow_fields, .instances = instances};
  request.slow_fields.add({"index", "state", "uuid", "affinity.cpus"});
  if (throttling) request.fields.add({"clocks_event_reasons.active", "enforced.power.limit"});
  const FieldSet asked_for = request.fields;
  request = widened(request);
  // The inputs that widening added need no more care than they move.
  for (const Field* field : request.fields.members()) {
    if (asked_for.has(*field) || field->is(moving)) continue;
    request.fields.remove(*field);
    request.slow_fields.add(*field);
  }
  return request;
}

}  // namespace gpufacts::track
