#pragma once

#include "emulator/serve/signature.hpp"

namespace smcluster::api {

// The caller is a role. Every role exists, SageMaker may take it, and it may do anything.

Response call_sts(const Fields& form, const Credentials& credentials);
Response call_iam(const Fields& form);

}  // namespace smcluster::api
