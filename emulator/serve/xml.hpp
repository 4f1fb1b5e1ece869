#pragma once

#include <pugixml.hpp>
#include <sstream>

#include "emulator/serve/http.hpp"

namespace smcluster::api {

using XmlFields = std::vector<std::pair<const char*, std::string>>;

inline pugi::xml_node add_fields(pugi::xml_node node, const XmlFields& fields) {
  for (const auto& [name, value] : fields) node.append_child(name).text() = value.c_str();
  return node;
}

class XmlAnswer {
 public:
  explicit XmlAnswer(const char* name, const XmlFields& fields = {})
      : root_(add_fields(document_.append_child(name), fields)) {}

  pugi::xml_node root() const { return root_; }
  pugi::xml_node add(const char* name, const XmlFields& fields = {}) {
    return add_fields(root_.append_child(name), fields);
  }

  Response response(unsigned status = 200) const {
    std::ostringstream text;
    document_.save(text, "", pugi::format_raw);
    return {status, {{"Content-Type", "application/xml"}}, text.str()};
  }

 private:
  pugi::xml_document document_;
  pugi::xml_node root_;
};

/// In AWS's query protocol.
class QueryAnswer : public XmlAnswer {
 public:
  explicit QueryAnswer(const std::string& action) : XmlAnswer((action + "Response").c_str()) {
    add((action + "Result").c_str());
  }

  pugi::xml_node result() const { return root().first_child(); }
};

inline pugi::xml_document parse_xml(const std::string& text) {
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size(),
                            pugi::parse_default | pugi::parse_ws_pcdata_single)) {
    throw ApiError(400, "MalformedXML", "The request's body is not well-formed XML.");
  }
  return document;
}

}  // namespace smcluster::api
