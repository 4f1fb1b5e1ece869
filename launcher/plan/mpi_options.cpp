#include "launcher/plan/mpi_options.hpp"

namespace smcluster {

CustomMpiOptions read_custom_options(const TrainingEnv& env, const char* hyperparameter) {
  const auto refuse = [&](const std::string& why) {
    return InputError(std::string("hyperparameter ") + hyperparameter + " " + why);
  };
  CustomMpiOptions options{{"NCCL_DEBUG=INFO", hyperparameter}, {}};
  const PyValue* given = find(env.framework_parameters.items(), hyperparameter);
  if (given == nullptr) return options;
  const auto* text = given->as<std::string>();
  if (text == nullptr) throw refuse("must be text, such as \"-x NAME=value\"");
  if (has_text(*text, "$(") || has_text(*text, "`")) {
    throw refuse(
        "holds $( or a backquote. mpirun hands options on to the workers' shells, so no "
        "quoting makes that safe; pass the value through Environment instead");
  }

  constexpr std::string_view debug_option = "--NCCL_DEBUG";
  const Words words = split(*text, " \t\n\r\f\v");
  bool after_double_dash = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    after_double_dash = after_double_dash || *word == "--";
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    // argparse accepts any unambiguous start of an option's name.
    if (after_double_dash || name.size() < 3 || !debug_option.starts_with(name)) {
      options.others.push_back(*word);
    } else if (equals != std::string::npos) {
      options.nccl_debug.text = "NCCL_DEBUG" + word->substr(equals);
    } else if (++word != words.end() && !word->starts_with("-")) {
      options.nccl_debug.text = "NCCL_DEBUG=" + *word;
    } else {
      throw refuse("has --NCCL_DEBUG without a level; write --NCCL_DEBUG WARN");
    }
  }
  return options;
}

void add_mpirun_start(Draft& draft, bool with_slots, const Piece& processes) {
  Words hosts = draft.env.distribution_hosts;
  if (with_slots) {
    for (auto& host : hosts) host += ":" + std::to_string(draft.plan.processes_per_host);
  }
  draft.add({"mpirun", "--host", join(hosts, ","), "-np"});
  draft.command.push_back(processes);
  draft.add({"--allow-run-as-root"});
}

Piece total_processes(const Draft& draft) {
  const auto per_host = static_cast<size_t>(draft.plan.processes_per_host);
  return {std::to_string(per_host * draft.env.distribution_hosts.size()), {}};
}

void add_interface_options(Draft& draft) {
  const std::string& name = draft.env.interface_name;
  draft.add({"-mca", "btl_tcp_if_include", name, "-mca", "oob_tcp_if_include", name, "-mca",
             "plm_rsh_no_tree_spawn", "1"});
}

void add_transport_options(Draft& draft) {
  draft.add({"-mca", "pml", "ob1", "-mca", "btl", "^openib", "-mca",
             "orte_abort_on_non_zero_status", "1", "-mca", "btl_vader_single_copy_mechanism",
             "none"});
}

void add_exports(Draft& draft, const Words& variables, const std::string& origin) {
  for (const auto& variable : variables) {
    draft.add({"-x"});
    draft.add({variable}, origin);
  }
}

void add_nccl_and_path_exports(Draft& draft, const CustomMpiOptions& options) {
  add_exports(draft, {"NCCL_SOCKET_IFNAME=" + draft.env.interface_name});
  add_exports(draft, {options.nccl_debug.text}, options.nccl_debug.origin);
  add_exports(draft, {"LD_LIBRARY_PATH", "PATH"});
}

void add_preload_export(Draft& draft) {
  add_exports(draft, {"LD_PRELOAD=" + value_of(draft.plan.environment, "LD_PRELOAD")});
}

}  // namespace smcluster
