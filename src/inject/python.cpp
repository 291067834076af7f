#include "inject/python.hpp"

#include <dlfcn.h>

namespace gpufacts::python {

void* find_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

const Api& api() {
  static const Api functions;
  return functions;
}

Owned attribute(const Owned& object, Object* name) {
  Owned value(object ? api().PyObject_GetAttr(object.get(), name) : nullptr);
  if (!value) api().PyErr_Clear();
  return value;
}

std::string_view text_of(const Owned& object) {
  std::ptrdiff_t size = 0;
  const char* text = object ? api().PyUnicode_AsUTF8AndSize(object.get(), &size) : nullptr;
  if (text != nullptr) return {text, static_cast<std::size_t>(size)};
  api().PyErr_Clear();
  return {};
}

}  // namespace gpufacts::python
