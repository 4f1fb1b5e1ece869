#include "emulator/serve/endpoint.hpp"

#include "emulator/serve/digest.hpp"
#include "emulator/serve/identity.hpp"
#include "emulator/serve/metrics.hpp"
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
  if (!s3 && is_form(request) && request.path == "/") {
    XmlAnswer answer("ErrorResponse");
    answer.add("Error", fields);
    return answer.response(error.status);
  }
  if (s3 ||
      (!request.headers.contains("x-amz-target") && !request.headers.contains("authorization"))) {
    const XmlAnswer answer("Error", fields);
    for (const auto& [name, value] : error.details)
      add_fields(answer.root(), {{name.c_str(), value}});
    return answer.response(error.status);
  }
  return json_response({{"__type", error.code}, {"Message", error.what()}}, error.status);
}

}  // namespace

Response Endpoint::route(Request& request) {
  parse_target(request);
  const Signature signature = read_signature(request, credentials_);
  const std::string& service = signature.service;
  if (service == "s3") {
    const std::string payload =
        signature.is_presigned ? "UNSIGNED-PAYLOAD" : request.header("x-amz-content-sha256");
    verify_signature(request, signature, payload, credentials_);
    return s3_.handle(request, signature.region);
  }
  const std::string body = request.whole_body();
  verify_signature(request, signature, to_hex(digest_of("sha256", body)), credentials_);
  if (is_form(request)) return on_form(service, parse_form(body));
  const std::string target = request.header("x-amz-target");
  if (target.empty()) throw unknown_operation(service, request.method + " " + request.target);

  const std::string operation = target.substr(target.rfind('.') + 1);
  Json input = parse_json(body.empty() ? "{}" : body, "the request");
  if (!input.is_object()) throw InputError("the request must be a JSON object");
  if (service == "logs") return json_response(logs_.call(operation, input));
  if (service == "sagemaker")
    return json_response(call_sagemaker(jobs_, operation, std::move(input), signature.region));
  if (operation != "GetMetricStatistics") throw unknown_operation(service, operation);
  return json_response(get_metric_statistics(jobs_, input));
}

Response Endpoint::on_form(const std::string& service, const Fields& form) {
  if (service == "sts") return call_sts(form, credentials_);
  if (service == "iam") return call_iam(form);
  const std::string action = value_of(form, "Action");
  if (action != "GetMetricStatistics") throw unknown_operation(service, action);
  return get_metric_statistics(jobs_, form);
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
