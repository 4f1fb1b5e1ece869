#include "emulator/serve/http.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse_query.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace smcluster::api {

std::string Request::whole_body() const {
  const auto require_small = [](uint64_t size) {
    if (size > max_document_bytes)
      throw ApiError(413, "RequestEntityTooLarge", "This request's body may have 4 MB at most.");
  };
  require_small(parse_number<uint64_t>(header("content-length")).value_or(0));
  std::string body;
  std::string piece(65536, '\0');
  while (const size_t size = read_body(piece.data(), piece.size()))
    require_small(body.append(piece, 0, size).size());
  return body;
}

std::string percent_decode(std::string_view text) {
  const auto encoded = boost::urls::make_pct_string_view({text.data(), text.size()});
  if (!encoded) throw ApiError(400, "InvalidURI", "The URL has a broken percent escape.");
  return encoded->decode();
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  const boost::urls::grammar::lut_chars allowed =
      boost::urls::unreserved_chars + std::string(kept).c_str();
  return boost::urls::encode({text.data(), text.size()}, allowed);
}

Fields parse_form(std::string_view text) {
  const auto form = boost::urls::parse_query({text.data(), text.size()});
  if (!form) throw ApiError(400, "InvalidURI", "The query or form is not percent-encoded.");
  boost::urls::encoding_opts as_in_forms;
  as_in_forms.space_as_plus = true;
  Fields fields;
  for (const auto& field : *form) {
    if (!field.key.empty()) fields[field.key.decode(as_in_forms)] = field.value.decode(as_in_forms);
  }
  return fields;
}

Words listed_in(const Fields& form, const std::string& name) {
  Words items;
  while (true) {
    const auto item = form.find(name + ".member." + std::to_string(items.size() + 1));
    if (item == form.end()) return items;
    items.push_back(item->second);
  }
}

void parse_target(Request& request) {
  const size_t mark = request.target.find('?');
  request.path = percent_decode(request.target.substr(0, mark));
  if (mark != std::string::npos) request.query = parse_form(request.target.substr(mark + 1));
}

}  // namespace smcluster::api
