#pragma once

#include "emulator/serve/http.hpp"
#include "emulator/serve/job_store.hpp"

namespace smcluster::api {

/// CloudWatch's GetMetricStatistics, over what the jobs' MetricDefinitions matched.
Json get_metric_statistics(JobStore& jobs, const Json& input);
/// The same in the query protocol, which older clients speak.
Response get_metric_statistics(JobStore& jobs, const Fields& form);

}  // namespace smcluster::api
