#include <gpufacts/machine.hpp>

#include "base/cause.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "c/boundary.hpp"
#include "model/record.hpp"

namespace gpufacts::c {
namespace {

// A fixed buffer: it needs no destructor, and no memory when that has run out.
thread_local std::array<char, 1024> last_message{};

gpufacts_status remember(int status, std::string_view message) {
  last_message.at(message.copy(last_message.data(), last_message.size() - 1)) = '\0';
  return static_cast<gpufacts_status>(status);
}

const gpufacts_record* as_record(const Json* json) { return reinterpret_cast<const gpufacts_record*>(json); }

const Json& member_of(const gpufacts_record* record, const char* name) {
  const Json& object = *reinterpret_cast<const Json*>(needed(record, "the record"));
  const Json* member = object.find(needed(name, "the name"));
  if (member == nullptr) {
    std::vector<std::string_view> keys;
    if (const auto* members = object.as<Json::Object>()) {
      for (const Json::Member& other : *members) keys.push_back(other.key.text());
    }
    const std::string_view nearest = nearest_word(name, keys);
    throw Error(ErrorCode::bad_input, formatted("the record has no \"{}\"{}", name,
                                                nearest.empty() ? "" : formatted("; did you mean \"{}\"?", nearest)));
  }
  if (member->as<std::nullptr_t>() == nullptr) return *member;
  const Json* reasons = object.find("unavailable");
  const Json* reason = reasons != nullptr ? reasons->find(name) : nullptr;
  throw NoValue{reason != nullptr && reason->as<std::string>() != nullptr ? *reason->as<std::string>()
                                                                          : "there is none"};
}

template <class T>
const T& member_as(const gpufacts_record* record, const char* name, std::string_view kind) {
  const T* value = member_of(record, name).as<T>();
  if (value == nullptr) throw Error(ErrorCode::bad_input, formatted("\"{}\" is not {}", name, kind));
  return *value;
}

}  // namespace

gpufacts_status guarded(const std::function<void()>& work) noexcept {
  try {
    work();
    return GPUFACTS_OK;
  } catch (const NoValue& none) {
    return remember(GPUFACTS_NO_VALUE, none.reason);
  } catch (const Error& error) {
    return remember(static_cast<int>(error.code()), error.what());
  } catch (const std::exception& error) {
    return remember(GPUFACTS_FAILED, cause_of(error));
  } catch (...) {
    return remember(GPUFACTS_FAILED, "a callback threw an exception");
  }
}

extern "C" {

const char* gpufacts_version() { return version().data(); }

const char* gpufacts_error_message() { return last_message.data(); }

const gpufacts_record* gpufacts_root(const gpufacts_result* result) {
  return result != nullptr ? as_record(&result->root) : nullptr;
}

const char* gpufacts_json(gpufacts_result* result) {
  const auto write = [&] {
    std::call_once(needed(result, "the result")->is_written, [&] { result->text = json_text(result->root); });
  };
  return guarded(write) == GPUFACTS_OK ? result->text.c_str() : nullptr;
}

void gpufacts_free(gpufacts_result* result) { delete result; }

gpufacts_status gpufacts_number(const gpufacts_record* record, const char* name, double* number) {
  return guarded([&] {
    const auto* whole = member_of(record, name).as<std::int64_t>();
    *needed(number, "number") =
        whole != nullptr ? static_cast<double>(*whole) : member_as<double>(record, name, "a number");
  });
}

gpufacts_status gpufacts_flag(const gpufacts_record* record, const char* name, int* flag) {
  return guarded([&] { *needed(flag, "flag") = member_as<bool>(record, name, "a flag") ? 1 : 0; });
}

gpufacts_status gpufacts_text(const gpufacts_record* record, const char* name, const char** text) {
  return guarded([&] { *needed(text, "text") = member_as<std::string>(record, name, "text").c_str(); });
}

gpufacts_status gpufacts_part(const gpufacts_record* record, const char* name, const gpufacts_record** part) {
  return guarded([&] {
    member_as<Json::Object>(record, name, "a record");
    *needed(part, "part") = as_record(&member_of(record, name));
  });
}

gpufacts_status gpufacts_count(const gpufacts_record* record, const char* name, size_t* count) {
  return guarded([&] { *needed(count, "count") = member_as<Json::Array>(record, name, "a list").size(); });
}

gpufacts_status gpufacts_item(const gpufacts_record* record, const char* name, size_t place,
                              const gpufacts_record** item) {
  return guarded([&] {
    const auto& list = member_as<Json::Array>(record, name, "a list");
    if (place >= list.size())
      throw Error(ErrorCode::bad_input,
                  formatted("\"{}\" has {}, so index {} is out of range", name, counted(list.size(), "item"), place));
    *needed(item, "item") = as_record(&list[place]);
  });
}

}  // extern "C"

}  // namespace gpufacts::c
