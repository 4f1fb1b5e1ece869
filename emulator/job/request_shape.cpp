#include "emulator/job/request_shape.hpp"

#include "emulator/job/request_model.hpp"

// Where smcluster's rules depart from the service model's.

namespace smcluster {
namespace {

const char* advice_for(std::string_view path) {
  if (path == "TrainingJobName") return "use letters and digits, with hyphens between them";
  if (path == "RoleArn")
    return "write it like arn:aws:iam::123456789012:role/Name; a local run needs none";
  if (path == "Environment.{key}") return "use letters, digits and _, and no digit first";
  if (path.ends_with(".ChannelName")) return "use letters, digits, ., - and _";
  if (path.ends_with(".FileSystemId")) return "write it like fs-0123abcd";
  return "";
}

void amend_for_all(std::string_view path, Shape& shape) {
  // The API's reference states this limit, of 28 days.
  if (path == "StoppingCondition.MaxRuntimeInSeconds") shape.most = 2419200;
  if (shape.name.ends_with("InstanceType") || shape.name == "S3Uri") shape.least = 1;
  if (shape.name.ends_with("InstanceType")) shape.most = 64;
  // These say nothing beyond the limits on length.
  if (is_one_of(shape.pattern, {".*", ".+", "[\\S\\s]*"})) shape.pattern.clear();
  shape.advice = advice_for(path);
}

void amend_for(RequestRules rules, Shape& shape) {
  if (rules == RequestRules::service) {
    // Only a serverless job may leave them out, and it has no hosts to emulate.
    if (is_one_of(shape.name, {"AlgorithmSpecification", "ResourceConfig"})) shape.required = true;
    return;
  }
  if (is_one_of(shape.name, {"TrainingJobName", "RoleArn", "OutputDataConfig", "S3OutputPath",
                             "TrainingInputMode", "S3DataType"}))
    shape.required = false;
  if (is_one_of(shape.name, {"S3Uri", "S3OutputPath"})) shape.pattern.clear();
}

Shape shape_of(const ModelField& field) {
  const std::string_view name = field.path.substr(field.path.rfind('.') + 1);
  const bool is_integer = field.type == Shape::integer;
  const int64_t lowest = is_integer ? INT32_MIN : INT64_MIN;
  return {.name = is_one_of(name, {"[]", "{key}", "{value}"}) ? "" : std::string(name),
          .type = field.type,
          .required = field.required,
          .least = field.least.value_or(lowest),
          .most = field.most.value_or(is_integer ? INT32_MAX : INT64_MAX),
          .pattern = std::string(field.pattern),
          .choices = split(field.choices, " ")};
}

Shape build_shape(RequestRules rules) {
  Shape request;
  for (const auto& field : request_model()) {
    Shape* holder = &request;
    for (auto depth = std::ranges::count(field.path, '.'); depth > 0; --depth)
      holder = &holder->parts.back();
    Shape& shape = holder->parts.emplace_back(shape_of(field));
    amend_for_all(field.path, shape);
    amend_for(rules, shape);
  }
  return request;
}

}  // namespace

const Shape& request_shape(RequestRules rules) {
  static const Shape local = build_shape(RequestRules::local);
  if (rules == RequestRules::local) return local;
  static const Shape service = build_shape(RequestRules::service);
  return service;
}

}  // namespace smcluster
