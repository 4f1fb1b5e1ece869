#pragma once

#include "emulator/common/json.hpp"
#include "emulator/record/record.hpp"
#include "emulator/record/run_event.hpp"

// DescribeTrainingJob's output, as a job goes through its life.

namespace smcluster::api {

/// Adds the fields that the service describes even where a request left them out.
Json with_service_defaults(Json request);

bool has_ended(const Json& description);

Json describe_new_job(const Json& request, const std::string& arn);

/// These two use the description's own last time, so that repeating them gives the same answer.
void enter_status(Json& description, const char* status, const std::string& secondary,
                  const std::string& message);
void conclude_job(Json& description, const char* status, const std::string& failure_reason);

void add_transition(Json& description, const RunEvent& event);
void add_record(Json& description, const Record& record);

}  // namespace smcluster::api
