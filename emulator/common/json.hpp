#pragma once

#include <nlohmann/json.hpp>

#include "emulator/common/json_fwd.hpp"
#include "launcher/support/environment.hpp"

namespace smcluster {

inline constexpr size_t megabyte = size_t{1} << 20;

/// Throws InputError, naming `source`, for broken text, repeated keys and excessive nesting.
Json parse_json(std::string_view text, const std::string& source);
Json read_json(const fs::path& file, size_t max_bytes);

/// Never fails: bytes that are not UTF-8 are replaced.
std::string to_text(const Json& value, int indent = -1);

/// A string as it is, and any other value as JSON.
std::string plain_text(const Json& value);

/// Each item of a list as plain text; none for null.
Words words_in(const Json& list);

/// With room for its members, since growing would copy those that it has.
Json empty_object(size_t room);
Json to_object(const Environment& variables);

/// Null where the member is absent, or the value is no object.
const Json& member(const Json& object, std::string_view key);
std::string text_member(const Json& object, const std::string& key,
                        const std::string& fallback = {});

}  // namespace smcluster
