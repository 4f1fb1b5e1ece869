#pragma once

#include "emulator/serve/job_store.hpp"

namespace smcluster::api {

/// smcluster's own operation, which the clients' hook calls in place of a sleep. It answers as soon
/// as a job's `State` is not the one `Seen`, and after `Seconds` or one second at the latest.
/// `About` says what counts: the job's "end", its "status", or that and its "logs".
Json wait_for_news(JobStore& jobs, const Json& input);

}  // namespace smcluster::api
