#pragma once

#include <gpufacts/tracker.hpp>

#include "model/sample.hpp"
#include "track/binding.hpp"

namespace gpufacts {

struct Update::Samples {
  std::shared_ptr<const Sample> first;
  std::shared_ptr<const Sample> previous;
  std::shared_ptr<const Sample> newest;
  std::shared_ptr<const track::Binding> binding;

  Reading<Value> read(const Field& field) const;
};

Update update_from(Update::Samples samples);

}  // namespace gpufacts
