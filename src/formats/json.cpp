#include "formats/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/format.hpp"
#include "formats/json_plain.hpp"
#include "formats/saved_limits.hpp"
#include "model/field.hpp"

namespace gpufacts {
namespace {

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit TreeBuilder(std::size_t text_size) : text_size_(text_size) {}
  Json take() { return std::move(root_); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({Value(value)}); }
  bool number_integer(std::int64_t value) override { return add({Value(value)}); }
  bool number_unsigned(std::uint64_t value) override {
    return value <= INT64_MAX ? number_integer(static_cast<std::int64_t>(value)) : add({value});
  }
  bool number_float(double value, const std::string&) override { return add({Value(value)}); }
  bool string(std::string& value) override { return add({Value(value)}); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open({Json::Object{}}); }
  bool start_array(std::size_t) override { return open({Json::Array{}}); }
  bool end_object() override {
    refuse_repeated_keys();
    return close();
  }
  bool end_array() override { return close(); }
  bool key(std::string& key) override {
    std::get<Json::Object>(open_.back().content).push_back({key, {}});
    return true;
  }
  bool parse_error(std::size_t position, const std::string&, const nlohmann::json::exception& error) override {
    if (position > text_size_) throw Error(ErrorCode::bad_input, "the JSON is cut off before its end");
    std::string_view what = error.what();
    what = what.substr(what.find("] ") + 2);
    throw Error(ErrorCode::bad_input,
                formatted("bad JSON: {}", what.substr(0, std::min<std::size_t>(what.find("; last read"), 200))));
  }

 private:
  bool add(Json value) {
    if (++count_ > most_nodes) throw Error(ErrorCode::bad_input, formatted("the JSON has over {} values", most_nodes));
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto* array = std::get_if<Json::Array>(&open_.back().content)) {
      array->push_back(std::move(value));
    } else {
      std::get<Json::Object>(open_.back().content).back().value = std::move(value);
    }
    return true;
  }
  // Readers differ on which of the two counts.
  void refuse_repeated_keys() const {
    std::vector<std::string_view> keys;
    for (const Json::Member& member : *open_.back().as<Json::Object>()) keys.push_back(member.key.text());
    std::ranges::sort(keys);
    const auto repeated = std::ranges::adjacent_find(keys);
    if (repeated != keys.end()) throw Error(ErrorCode::bad_input, formatted("{} appears twice", path_to(*repeated)));
  }
  /// Of a key of the innermost open object, such as "gpus[0].name".
  [[nodiscard]] std::string path_to(std::string_view key) const {
    constexpr std::size_t longest_shown_key = 100;
    std::string path;
    for (const Json& container : open_) {
      if (const auto* array = container.as<Json::Array>()) {
        path += formatted("[{}]", array->size());
      } else {
        const std::string_view name =
            &container == &open_.back() ? key : container.as<Json::Object>()->back().key.text();
        path += formatted("{}{}", path.empty() ? "" : ".", name.substr(0, longest_shown_key));
      }
    }
    return path;
  }
  bool open(Json container) {
    if (open_.size() == deepest_nesting) {
      throw Error(ErrorCode::bad_input, formatted("the JSON is nested more than {} levels deep", deepest_nesting));
    }
    open_.push_back(std::move(container));
    return true;
  }
  bool close() {
    Json container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  std::size_t text_size_;
  std::size_t count_ = 0;
  std::vector<Json> open_;
  Json root_;
};

class Writer {
 public:
  explicit Writer(Layout layout, bool only_counts = false) : layout_(layout), only_counts_(only_counts) {}
  [[nodiscard]] std::size_t size() const { return counted_ + text_.size(); }
  std::string take() { return std::move(text_); }

  void write(const Json& json) {
    std::visit([this](const auto& content) { write_content(content); }, json.content);
    if (!only_counts_) return;
    counted_ += text_.size();
    text_.clear();
  }

 private:
  void write_content(const Value& value) {
    std::visit([this](const auto& scalar) { write_content(scalar); }, value);
  }
  void write_content(const Json::Array& array) {
    constexpr std::size_t depth_of_rows = 4;
    write_items('[', array, ']', [this](const Json& item) {
      const Layout outer = layout_;
      if (outer == Layout::compact_rows && depth_ >= depth_of_rows) layout_ = Layout::one_line;
      write(item);
      layout_ = outer;
    });
  }
  void write_content(const Json::Object& object) {
    write_items('{', object, '}', [this](const Json::Member& member) {
      write_text(member.key.text());
      text_ += ": ";
      write(member.value);
    });
  }
  void write_content(const std::string& text) { write_text(text); }
  void write_text(std::string_view text) {
    const auto is_plain = [](char one) { return one >= ' ' && one <= '~' && one != '"' && one != '\\'; };
    if (!std::ranges::all_of(text, is_plain)) return write_content<std::string_view>(text);
    text_.append(1, '"').append(text).append(1, '"');
  }
  template <class Scalar>
  void write_content(const Scalar& scalar) {
    text_ += nlohmann::json(scalar).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }

  template <class Items, class WriteItem>
  void write_items(char opening, const Items& items, char closing, WriteItem write_item) {
    text_ += opening;
    ++depth_;
    for (const auto& item : items) {
      if (&item != &items.front()) text_ += layout_ == Layout::one_line ? ", " : ",";
      break_line();
      write_item(item);
    }
    --depth_;
    if (!items.empty()) break_line();
    text_ += closing;
  }
  void break_line() {
    if (layout_ != Layout::one_line) text_.append("\n").append(2 * depth_, ' ');
  }

  Layout layout_;
  bool only_counts_;
  std::size_t counted_ = 0;
  std::size_t depth_ = 0;
  std::string text_;
};

}  // namespace

std::string_view JsonKey::text() const { return field_ != nullptr ? field_->name : text_; }

const Json* Json::find(std::string_view key) const {
  const auto* object = as<Object>();
  if (object == nullptr) return nullptr;
  // A record's lists and reasons stand after its hundreds of fields.
  const auto found =
      std::find_if(object->rbegin(), object->rend(), [&](const Member& member) { return member.key.text() == key; });
  return found == object->rend() ? nullptr : &found->value;
}

Json parse_json(std::string_view text) {
  std::optional<Json> json = parse_plain_json(text);
  return json ? std::move(*json) : parse_any_json(text);
}

Json parse_any_json(std::string_view text) {
  TreeBuilder builder(text.size());
  nlohmann::json::sax_parse(text, &builder);
  return builder.take();
}

std::string path_within(const Json& whole, const Json& part) {
  if (const auto* array = whole.as<Json::Array>()) {
    for (const Json& item : *array) {
      const std::string rest = path_within(item, part);
      if (&item == &part || !rest.empty()) return formatted("[{}]{}", &item - array->data(), rest);
    }
  } else if (const auto* object = whole.as<Json::Object>()) {
    for (const auto& [key, value] : *object) {
      const std::string rest = path_within(value, part);
      if (&value == &part || !rest.empty()) return formatted(".{}{}", key.text(), rest);
    }
  }
  return "";
}

std::string json_text(const Json& json, Layout layout) {
  Writer writer(layout);
  writer.write(json);
  return writer.take();
}

std::size_t json_size(const Json& json, Layout layout) {
  Writer writer(layout, true);
  writer.write(json);
  return writer.size();
}

}  // namespace gpufacts
