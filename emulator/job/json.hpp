#pragma once

#include <nlohmann/json.hpp>

#include "launcher/support/files.hpp"

namespace smcluster {

/// Keeps its members' order, which AWS's launchers pass on to command lines.
using Json = nlohmann::ordered_json;

inline constexpr size_t megabyte = size_t{1} << 20;

/// Throws InputError, naming `source`, for broken text, repeated keys and excessive nesting.
Json parse_json(std::string_view text, const std::string& source);
Json read_json(const fs::path& file, size_t max_bytes);

/// Never fails: bytes that are not UTF-8 are replaced.
std::string to_text(const Json& value, int indent = -1);

/// Null where the member is absent, or the value is no object.
const Json& member(const Json& object, std::string_view key);
std::string text_member(const Json& object, const std::string& key,
                        const std::string& fallback = {});

}  // namespace smcluster
