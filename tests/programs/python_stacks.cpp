// Prints the Python stacks of a process as JSON: for each thread's id, its frames from the outermost.
#include <iostream>

#include "formats/json_object.hpp"
#include "python/stack_reader.hpp"

int main(int count, char** arguments) {
  using namespace gpufacts;
  const std::optional<std::int64_t> pid = count == 2 ? parse_integer(arguments[1]) : std::nullopt;
  if (!pid) {
    std::cerr << "usage: python_stacks PID\n";
    return 2;
  }
  const Reading<python::Runtime> runtime = python::find_runtime(*pid);
  if (!runtime) {
    std::cerr << runtime.missing().text() << '\n';
    return 1;
  }
  const auto frame_json = [](const python::Frame& frame) {
    return JsonObject().add("file", frame.code->file).add("name", frame.code->name).add("line", frame.line).done();
  };
  python::StackReader reader(*runtime, "");
  JsonObject stacks;
  for (const python::Thread& thread : reader.threads()) {
    const auto frames = reader.stack_of(thread);
    stacks.add(std::to_string(thread.id), frames ? Json{json_array(*frames, frame_json)} : Json{});
  }
  std::cout << json_text(stacks.done()) << '\n';
}
