#pragma once

#include "emulator/serve/job_store.hpp"

namespace smcluster::api {

/// ListTags, AddTags or DeleteTags, on a training job.
Json call_on_tags(JobStore& jobs, const std::string& operation, const Json& input);

}  // namespace smcluster::api
