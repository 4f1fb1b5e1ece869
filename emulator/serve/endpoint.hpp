#pragma once

#include "emulator/serve/logs.hpp"
#include "emulator/serve/s3.hpp"
#include "emulator/serve/signature.hpp"

namespace smcluster::api {

/// Authenticates each request, hands it to its service, and words errors as that service does.
class Endpoint {
 public:
  Endpoint(Credentials credentials, S3Service& s3, JobStore& jobs)
      : credentials_(std::move(credentials)), s3_(s3), jobs_(jobs), logs_(jobs) {}

  Response handle(Request& request);

 private:
  Response route(Request& request);
  Response on_form(const std::string& service, const Fields& form);

  Credentials credentials_;
  S3Service& s3_;
  JobStore& jobs_;
  LogsService logs_;
};

}  // namespace smcluster::api
