#pragma once

#include "launcher/contract/training_env.hpp"

namespace smcluster {

std::optional<Hardware> hardware_of(std::string_view instance_type);
Words instance_type_names();

}  // namespace smcluster
