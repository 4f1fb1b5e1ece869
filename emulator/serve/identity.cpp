#include "emulator/serve/identity.hpp"

#include <fmt/format.h>

#include "emulator/common/time.hpp"
#include "emulator/serve/xml.hpp"

namespace smcluster::api {
namespace {

constexpr const char* trust_policy =
    R"({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", )"
    R"("Principal": {"Service": "sagemaker.amazonaws.com"}}]})";

std::string session_arn(std::string_view role, std::string_view session) {
  return fmt::format("arn:aws:sts::{}:assumed-role/{}/{}", account, role, session);
}

void describe_role(pugi::xml_node result, const std::string& name) {
  add_fields(result.append_child("Role"),
             {{"Path", "/"},
              {"RoleName", name},
              {"RoleId", "AROASMCLUSTER00000000"},
              {"Arn", fmt::format("arn:aws:iam::{}:role/{}", account, name)},
              {"CreateDate", time_text(Time())},
              {"AssumeRolePolicyDocument", percent_encode(trust_policy)}});
}

void allow_every_action(pugi::xml_node result, const Fields& form) {
  pugi::xml_node verdicts = result.append_child("EvaluationResults");
  for (const auto& action : listed_in(form, "ActionNames")) {
    add_fields(
        verdicts.append_child("member"),
        {{"EvalActionName", action}, {"EvalResourceName", "*"}, {"EvalDecision", "allowed"}});
  }
  add_fields(result, {{"IsTruncated", "false"}});
}

}  // namespace

Response call_sts(const Fields& form, const Credentials& credentials) {
  const std::string action = value_of(form, "Action");
  if (!is_one_of(action, {"GetCallerIdentity", "AssumeRole"}))
    throw unknown_operation("STS", action);
  const QueryAnswer answer(action);
  if (action == "GetCallerIdentity") {
    add_fields(answer.result(), {{"Arn", session_arn("smcluster", "local")},
                                 {"UserId", "smcluster:local"},
                                 {"Account", account}});
    return answer.response();
  }
  const std::string role = fs::path(value_of(form, "RoleArn")).filename();
  const std::string session = value_of(form, "RoleSessionName");
  add_fields(answer.result().append_child("AssumedRoleUser"),
             {{"Arn", session_arn(role, session)}, {"AssumedRoleId", "smcluster:" + session}});
  add_fields(answer.result().append_child("Credentials"),
             {{"AccessKeyId", credentials.key_id},
              {"SecretAccessKey", credentials.secret},
              {"SessionToken", "smcluster"},
              {"Expiration", time_text(Clock::now() + std::chrono::hours(12))}});
  return answer.response();
}

Response call_iam(const Fields& form) {
  const std::string action = value_of(form, "Action");
  if (!is_one_of(action, {"GetRole", "SimulatePrincipalPolicy"}))
    throw unknown_operation("IAM", action);
  const QueryAnswer answer(action);
  if (action == "GetRole") {
    describe_role(answer.result(), value_of(form, "RoleName"));
  } else {
    allow_every_action(answer.result(), form);
  }
  return answer.response();
}

}  // namespace smcluster::api
