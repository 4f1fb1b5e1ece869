#pragma once

#include <string_view>

namespace smcluster {

/// True for HF_TOKEN, API_KEY_WANDB and db-password; not for max_tokens, pad_token or sort_key.
bool is_secret_name(std::string_view name);

/// The same, but a name that could be either, such as service_key, goes by its value.
bool is_secret(std::string_view name, std::string_view value);

}  // namespace smcluster
