#include "inject/stack_reader.hpp"

#include <vector>

#include "os/files.hpp"

namespace gpufacts::inject {
namespace {

using python::api;
using python::Object;
using python::Owned;

/// A deeper stack loses its outer frames.
constexpr std::size_t most_frames = 200;

/// Reading frames makes objects, and a collection would run the program's finalisers on our thread.
class NoCollection {
 public:
  NoCollection() : was_enabled_(api().PyGC_Disable != nullptr && api().PyGC_Disable() != 0) {}
  NoCollection(const NoCollection&) = delete;
  NoCollection& operator=(const NoCollection&) = delete;
  ~NoCollection() {
    if (was_enabled_) api().PyGC_Enable();
  }

 private:
  bool was_enabled_;
};

}  // namespace

StackReader::StackReader(Channel& channel, pthread_t starting_thread)
    : channel_(channel),
      starting_thread_(starting_thread),
      first_folder_(resolved_path(".")),
      back_(api().PyUnicode_InternFromString("f_back")),
      code_(api().PyUnicode_InternFromString("f_code")),
      line_(api().PyUnicode_InternFromString("f_lineno")),
      file_(api().PyUnicode_InternFromString("co_filename")),
      name_(api().PyUnicode_InternFromString("co_name")) {}

Object* StackReader::driving_frame(Object* frames, const std::map<pthread_t, double>& launchers) const {
  Object* best = nullptr;
  double most_launches = -1;
  Object* key = nullptr;
  Object* frame = nullptr;
  for (std::ptrdiff_t place = 0; api().PyDict_Next(frames, &place, &key, &frame) != 0;) {
    const pthread_t thread = api().PyLong_AsUnsignedLong(key);
    const auto launcher = launchers.find(thread);
    const double launches = launcher != launchers.end() ? launcher->second : thread == starting_thread_ ? 0 : -1;
    // Python lists its threads from the newest to the oldest.
    if (launches < most_launches) continue;
    most_launches = launches;
    best = frame;
  }
  return best;
}

StackReader::Frame StackReader::read_frame(const Owned& frame, Lines& new_functions) {
  const Owned code = python::attribute(frame, code_);
  const Owned file_object = python::attribute(code, file_);
  const Owned name_object = python::attribute(code, name_);
  const std::string_view file = python::text_of(file_object);
  const std::string_view name = python::text_of(name_object);
  const std::hash<std::string_view> hash;
  const Ids::Id id = functions_.of(31 * hash(file) + hash(name));
  if (id.is_new) {
    const bool is_relative = !file.empty() && file[0] != '/' && file[0] != '<';
    const std::string path = (is_relative ? first_folder_ + "/" : "") + std::string(file);
    new_functions.add(protocol::Line::function, id.number, name.substr(0, name.find(' ')), path);
  }
  const Owned line = python::attribute(frame, line_);
  const bool has_line = line && line.get() != api().none;
  return {.function = id.number, .line = has_line ? api().PyLong_AsLong(line.get()) : 0};
}

void StackReader::post_stack(const std::map<pthread_t, double>& launchers) {
  const std::int64_t now = steady_nanoseconds();
  const NoCollection no_collection;
  Object* current_frames = api().PySys_GetObject("_current_frames");
  const Owned frames(current_frames != nullptr ? api().PyObject_CallObject(current_frames, nullptr) : nullptr);
  Object* innermost = frames ? driving_frame(frames.get(), launchers) : nullptr;
  if (innermost == nullptr) return api().PyErr_Clear();

  api().Py_IncRef(innermost);
  Lines new_functions;
  std::vector<Frame> stack;
  for (Owned frame(innermost); frame && frame.get() != api().none && stack.size() < most_frames;
       frame = python::attribute(frame, back_)) {
    stack.push_back(read_frame(frame, new_functions));
  }
  Lines lines;
  lines.begin(protocol::Line::stack);
  lines.add_word(now);
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    lines.add_word(frame->function);
    lines.add_word(frame->line);
  }
  lines.end();
  channel_.post(new_functions);
  channel_.post_records(lines);
}

}  // namespace gpufacts::inject
