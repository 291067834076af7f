#include "formats/smi_xml.hpp"

#include <algorithm>
#include <pugixml.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_log.hpp"

namespace gpufacts::smi {
namespace {

[[noreturn]] void refuse_xml(const std::string& fault) { throw Error(ErrorCode::bad_input, fault); }

// Before any tree is built.
void check_shape(std::string_view text) {
  std::size_t depth = 0;
  std::size_t elements = 0;
  for (std::size_t open = text.find('<'); open != std::string_view::npos; open = text.find('<', open + 1)) {
    const std::size_t close = text.find_first_of("<>", open + 1);
    if (close == std::string_view::npos) return;
    const char kind = text[open + 1];
    if (kind == '/') {
      depth -= depth > 0 ? 1 : 0;
    } else if (kind != '?' && kind != '!' && text[close - 1] != '/') {
      ++depth;
    }
    if (depth > deepest_nesting) refuse_xml(formatted("the XML is nested more than {} levels deep", deepest_nesting));
    if (kind != '/' && ++elements > most_nodes) refuse_xml(formatted("the XML has more than {} elements", most_nodes));
  }
}

Element element_of(pugi::xml_node node) {
  Element element{node.name(), trim(node.text().get())};
  for (const pugi::xml_node child : node.children()) {
    if (child.type() == pugi::node_element) element.children.push_back(element_of(child));
  }
  if (const pugi::xml_attribute id = node.attribute("id")) element.children.push_back({"id", id.value()});
  return element;
}

}  // namespace

Snapshot snapshot_from_xml(std::string_view text) {
  check_shape(text);
  pugi::xml_document document;
  // pugixml expands no entity that a document declares, and fetches nothing.
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    const std::string_view before = text.substr(0, static_cast<std::size_t>(parsed.offset));
    if (!contains(text, "</nvidia_smi_log>") && contains(text, "<nvidia_smi_log"))
      refuse_xml("the XML is cut off: it ends before </nvidia_smi_log>");
    refuse_xml(formatted("the XML is broken in line {}: {}", std::count(before.begin(), before.end(), '\n') + 1,
                         lower(parsed.description())));
  }
  const pugi::xml_node log = document.child("nvidia_smi_log");
  if (!log) refuse_xml("the XML is not nvidia-smi's: it has no <nvidia_smi_log>. `nvidia-smi -q -x` writes that");
  return snapshot_from_log(element_of(log));
}

}  // namespace gpufacts::smi
