#include "os/descriptor.hpp"

#include <unistd.h>

namespace gpufacts {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

}  // namespace gpufacts
