#include "launcher/run/tensorflow_tasks.hpp"

#include "launcher/run/network.hpp"

namespace smcluster {
namespace {

constexpr const char* ps_program = R"(
import json, sys
import tensorflow as tf
tf.distribute.Server(
    tf.train.ClusterSpec(json.loads(sys.argv[1])),
    job_name="ps",
    task_index=int(sys.argv[2]),
    config=tf.compat.v1.ConfigProto(device_count={"GPU": 0}),
).join()
)";

}  // namespace

Outcome run_with_parameter_server(const LaunchPlan& plan, const ParameterServerPlan& server,
                                  const Command& script) {
  const Child task({{find_python(plan.environment), "-c", ps_program, server.cluster,
                     std::to_string(server.task_index)},
                    plan.environment,
                    "/"});
  Outcome outcome = execute(script, true, {{task.exit_event(), "the ps task"}});
  if (outcome.exit_code == 0 && !server.wait_for.empty()) wait_until_closed(server.wait_for, 2222);
  return outcome;
}

Words model_folder_warnings(const fs::path& folder) {
  Words warnings;
  bool has_files = false;
  bool has_saved_model = false;
  std::error_code unreadable;
  for (const auto& entry : fs::recursive_directory_iterator(
           folder, fs::directory_options::skip_permission_denied, unreadable)) {
    if (entry.is_directory(unreadable)) continue;
    has_files = true;
    if (!has_text(entry.path().filename().string(), "saved_model.pb")) continue;
    has_saved_model = true;
    const std::string parent = entry.path().parent_path().filename();
    if (parent.find_first_not_of("0123456789") == std::string::npos) continue;
    warnings.push_back(
        "TensorFlow Serving needs the SavedModel in a folder with a numeric name, "
        "and it is in \"" +
        parent + "\"");
  }
  if (!has_files) return {folder.string() + " is empty, so this host adds nothing to the model"};
  if (!has_saved_model) return {folder.string() + " holds no SavedModel for TensorFlow Serving"};
  return warnings;
}

}  // namespace smcluster
