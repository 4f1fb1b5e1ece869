#pragma once

#include "emulator/common/json.hpp"
#include "emulator/job/request_shape.hpp"

namespace smcluster {

inline constexpr size_t max_request_bytes = 4 * megabyte;

/// One way in which a request breaks the API's rules.
struct Violation {
  std::string field;       ///< Such as InputDataConfig[0].ChannelName.
  std::string value;       ///< Empty where it could be a secret, or is no scalar.
  std::string constraint;  ///< Completes "must ...", in AWS's words.
  std::string advice;
};

struct FiledRequest {
  Json request;
  std::string arn;  ///< That of a described job.
};

/// Reads a CreateTrainingJob request, or the request inside DescribeTrainingJob's output.
FiledRequest read_request(const fs::path& file);

/// Also tidies what people type for what they mean: 5 for "5", "5" for 5, null for nothing.
std::vector<Violation> check_request(Json& request, RequestRules rules);

/// Throws InputError for any violation of the local rules, naming `source`.
void require_valid(Json& request, const std::string& source);

}  // namespace smcluster
