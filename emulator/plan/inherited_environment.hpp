#pragma once

#include "launcher/support/environment.hpp"

namespace smcluster {

/// What hosts keep of the caller's variables. Pure; relative paths start at `working_folder`.
Environment inherited_environment(const Environment& caller, const fs::path& working_folder,
                                  const Words& peers, bool aws_credentials);

/// The PATH in that.
std::string inherited_search_path(const Environment& caller, const fs::path& working_folder);

/// The variables that keep AWS's clients from finding credentials in files or on the network.
Environment no_aws_account(const fs::path& empty_file);

/// no_proxy and NO_PROXY: the caller's, with the loopback's names and `hosts`.
Environment bypass_proxy(const Environment& caller, const Words& hosts);

/// Points a URL for the machine's loopback at the name under which hosts reach it.
std::string url_from_hosts(std::string url);

}  // namespace smcluster
