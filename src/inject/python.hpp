#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

/// The process's own Python, if it has one, through functions that are alike from 3.8 on.
namespace gpufacts::python {

struct Object;

struct MethodDefinition {
  const char* name;
  Object* (*function)(Object* self, Object* unused);
  int flags;
  const char* documentation;
};
inline constexpr int takes_no_arguments = 4;
inline constexpr int file_input = 257;

/// Null where the process lacks it.
void* find_symbol(const char* name);

template <class Signature>
Signature* find(const char* name) {
  return reinterpret_cast<Signature*>(find_symbol(name));
}

// clang-format off
#define GPUFACTS_PYTHON(result, name, parameters) result (*const name) parameters = find<result parameters>(#name)
struct Api {
  GPUFACTS_PYTHON(int, Py_IsInitialized, ());
  GPUFACTS_PYTHON(const char*, Py_GetVersion, ());
  GPUFACTS_PYTHON(int, PyGILState_Ensure, ());
  GPUFACTS_PYTHON(void, PyGILState_Release, (int));
  GPUFACTS_PYTHON(void*, PyEval_SaveThread, ());
  GPUFACTS_PYTHON(void, PyEval_RestoreThread, (void*));
  GPUFACTS_PYTHON(void, Py_IncRef, (Object*));
  GPUFACTS_PYTHON(void, Py_DecRef, (Object*));
  GPUFACTS_PYTHON(void, PyErr_Clear, ());
  GPUFACTS_PYTHON(Object*, PySys_GetObject, (const char*));
  GPUFACTS_PYTHON(Object*, PyObject_CallObject, (Object*, Object*));
  GPUFACTS_PYTHON(Object*, PyObject_GetAttr, (Object*, Object*));
  GPUFACTS_PYTHON(Object*, PyUnicode_InternFromString, (const char*));
  GPUFACTS_PYTHON(const char*, PyUnicode_AsUTF8AndSize, (Object*, std::ptrdiff_t*));
  GPUFACTS_PYTHON(long, PyLong_AsLong, (Object*));
  GPUFACTS_PYTHON(unsigned long, PyLong_AsUnsignedLong, (Object*));
  GPUFACTS_PYTHON(Object*, PyBool_FromLong, (long));
  GPUFACTS_PYTHON(Object*, PyDict_New, ());
  GPUFACTS_PYTHON(int, PyDict_Next, (Object*, std::ptrdiff_t*, Object**, Object**));
  GPUFACTS_PYTHON(Object*, PyDict_GetItemString, (Object*, const char*));
  GPUFACTS_PYTHON(int, PyDict_SetItemString, (Object*, const char*, Object*));
  GPUFACTS_PYTHON(Object*, PyEval_GetBuiltins, ());
  GPUFACTS_PYTHON(Object*, Py_CompileString, (const char*, const char*, int));
  GPUFACTS_PYTHON(Object*, PyEval_EvalCode, (Object*, Object*, Object*));
  GPUFACTS_PYTHON(Object*, PyCFunction_NewEx, (MethodDefinition*, Object*, Object*));
  // From 3.10 on.
  GPUFACTS_PYTHON(int, PyGC_Disable, ());
  GPUFACTS_PYTHON(int, PyGC_Enable, ());
  Object* const none = static_cast<Object*>(find_symbol("_Py_NoneStruct"));
};
#undef GPUFACTS_PYTHON
// clang-format on

const Api& api();

struct Release {
  void operator()(Object* object) const { api().Py_DecRef(object); }
};
/// It must end while the GIL is held.
using Owned = std::unique_ptr<Object, Release>;

/// Null, with no error left pending, where the object is null or lacks it.
Owned attribute(const Owned& object, Object* name);
/// Empty where it is no valid text. It lives as long as the object.
std::string_view text_of(const Owned& object);

}  // namespace gpufacts::python
