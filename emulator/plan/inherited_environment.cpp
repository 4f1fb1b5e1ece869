#include "emulator/plan/inherited_environment.hpp"

#include <re2/re2.h>

#include "emulator/guest/protocol.hpp"

namespace smcluster {
namespace {

bool is_proxy(const std::string& name) {
  return is_one_of(ascii_lower(name), {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy"});
}

bool is_inherited(const std::string& name, bool aws_credentials) {
  // These would send pip past the hosts' layers.
  if (is_one_of(name, {"PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON"})) return false;
  for (const char* prefix : {"LC_", "PYTHON", "CONDA_", "PYENV_", "PIP_", "SSL_CERT_"}) {
    if (name.starts_with(prefix)) return true;
  }
  if (name.starts_with("AWS_") || is_one_of(name, {"BOTO_CONFIG", endpoint_variable}))
    return aws_credentials;
  return is_proxy(name) || is_one_of(name, {"USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "no_proxy",
                                            "NO_PROXY", "VIRTUAL_ENV", "LD_LIBRARY_PATH",
                                            "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
}

std::string absolute_list(const std::string& list, const fs::path& working_folder) {
  Words folders = split(list, ":");
  for (auto& folder : folders) {
    if (!folder.starts_with("/")) folder = (working_folder / folder).lexically_normal();
  }
  return join(folders, ":");
}

}  // namespace

std::string url_from_hosts(std::string url) {
  RE2::Replace(
      &url, R"((?i)^([a-z0-9]+://)?([^/]*@)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])([:/]|$))",
      std::string(R"(\1\2)") + machine_name + R"(\3)");
  return url;
}

std::string inherited_search_path(const Environment& caller, const fs::path& working_folder) {
  return absolute_list(value_of(caller, "PATH", "/usr/local/bin:/usr/bin:/bin"), working_folder);
}

Environment inherited_environment(const Environment& caller, const fs::path& working_folder,
                                  const Words& peers, bool aws_credentials) {
  Environment environment{{"PATH", inherited_search_path(caller, working_folder)}};
  for (const auto& [name, value] : caller) {
    if (!is_inherited(name, aws_credentials)) continue;
    const bool is_url =
        is_proxy(name) || name.starts_with("AWS_ENDPOINT_URL") ||
        is_one_of(name, {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_PROXY", endpoint_variable});
    const bool is_list = is_one_of(name, {"PYTHONPATH", "LD_LIBRARY_PATH"});
    environment[name] = is_url    ? url_from_hosts(value)
                        : is_list ? absolute_list(value, working_folder)
                                  : value;
  }
  // pip trusts plain HTTP from localhost, and should go on trusting it under its new name.
  if (has_text(
          value_of(environment, "PIP_INDEX_URL") + value_of(environment, "PIP_EXTRA_INDEX_URL"),
          machine_name)) {
    environment["PIP_TRUSTED_HOST"] += std::string(" ") + machine_name;
  }

  overlay(environment, bypass_proxy(caller, peers));
  return environment;
}

Environment no_aws_account(const fs::path& empty_file) {
  return {{"AWS_SHARED_CREDENTIALS_FILE", empty_file},
          {"AWS_CONFIG_FILE", empty_file},
          {"BOTO_CONFIG", empty_file},
          {"AWS_EC2_METADATA_DISABLED", "true"}};
}

Environment bypass_proxy(const Environment& caller, const Words& hosts) {
  Words direct = split(value_of(caller, "no_proxy", value_of(caller, "NO_PROXY")), ", ");
  if (direct != Words{"*"}) {
    append(direct, {"localhost", "127.0.0.1", machine_name});
    append(direct, hosts);
  }
  return {{"no_proxy", join(direct, ",")}, {"NO_PROXY", join(direct, ",")}};
}

}  // namespace smcluster
