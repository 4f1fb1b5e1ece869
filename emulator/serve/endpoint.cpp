#include "emulator/serve/endpoint.hpp"

#include <fmt/format.h>

#include "emulator/serve/digest.hpp"
#include "emulator/serve/sagemaker.hpp"
#include "emulator/serve/xml.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

Response json_response(const Json& body, unsigned status = 200) {
  return {status, {{"Content-Type", "application/x-amz-json-1.1"}}, to_text(body)};
}

bool is_form(const Request& request) {
  return request.header("content-type").starts_with("application/x-www-form-urlencoded");
}

Response error_response(const Request& request, const ApiError& error) {
  const XmlFields fields{{"Code", error.code}, {"Message", error.what()}};
  const bool s3 = has_text(request.header("authorization"), "/s3/");
  if (!s3 && is_form(request)) {
    XmlAnswer answer("ErrorResponse");
    answer.add("Error", fields);
    return answer.response(error.status);
  }
  if (s3 ||
      (!request.headers.contains("x-amz-target") && !request.headers.contains("authorization"))) {
    return XmlAnswer("Error", fields).response(error.status);
  }
  return json_response({{"__type", error.code}, {"Message", error.what()}}, error.status);
}

Response caller_identity() {
  XmlAnswer answer("GetCallerIdentityResponse");
  answer.add("GetCallerIdentityResult",
             {{"Arn", fmt::format("arn:aws:sts::{}:assumed-role/smcluster/local", account)},
              {"UserId", "smcluster:local"},
              {"Account", account}});
  return answer.response();
}

}  // namespace

Response Endpoint::route(Request& request) {
  const Signature signature = read_signature(request, credentials_);
  parse_target(request);
  if (signature.service == "s3") {
    verify_signature(request, signature, request.header("x-amz-content-sha256"), credentials_);
    return s3_.handle(request);
  }
  const std::string body = request.whole_body();
  verify_signature(request, signature, to_hex(digest_of("sha256", body)), credentials_);
  const std::string target = request.header("x-amz-target");
  const std::string operation = is_form(request) ? value_of(parse_form(body), "Action")
                                : target.empty() ? request.method + " " + request.target
                                                 : target.substr(target.rfind('.') + 1);
  if (signature.service == "sts" && operation == "GetCallerIdentity") return caller_identity();
  if (target.empty() || !is_one_of(signature.service, {"sagemaker", "logs"}))
    throw unknown_operation(signature.service, operation);

  Json input = parse_json(body.empty() ? "{}" : body, "the request");
  if (!input.is_object()) throw InputError("the request must be a JSON object");
  return json_response(signature.service == "logs"
                           ? logs_.call(operation, input)
                           : call_sagemaker(jobs_, operation, std::move(input), signature.region));
}

Response Endpoint::handle(Request& request) {
  try {
    return route(request);
  } catch (const ApiError& error) {
    return error_response(request, error);
  } catch (const InputError& error) {
    return error_response(request, {400, "SerializationException", error.what()});
  } catch (const std::exception& error) {
    return error_response(request, {500, "InternalError", error.what()});
  }
}

}  // namespace smcluster::api
