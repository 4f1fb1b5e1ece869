#pragma once

#include "emulator/serve/job_store.hpp"

namespace smcluster::api {

/// Answers one SageMaker operation. Throws ApiError.
Json call_sagemaker(JobStore& jobs, const std::string& operation, Json input,
                    const std::string& region);

}  // namespace smcluster::api
