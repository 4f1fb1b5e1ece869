#include <fmt/format.h>

#include "emulator/common/spelling.hpp"
#include "emulator/diagnose/checks.hpp"
#include "emulator/job/distribution_switches.hpp"

namespace smcluster::check {
namespace {

/// Those that a framework reads, or else all; the strongest first.
Words switches_of(std::optional<Framework> framework) {
  Words names;
  for (const auto& each : distribution_switches) {
    if (!framework || each.is_read_by(*framework)) names.emplace_back(each.name);
  }
  return names;
}

/// The switch that keeps this one from having its effect; empty if there is none.
std::string overrider_of(const std::string& name, const ClusterPlan& plan) {
  for (const auto& stronger : switches_of(plan.framework)) {
    if (stronger == name) break;
    const bool idle = stronger == hp::parameter_server && plan.hosts.size() == 1;
    // TF_CONFIG for the mirrored strategy is set beside any runner.
    const bool coexists = is_one_of(name, {hp::mirrored, hp::mirrored_as_announced}) &&
                          stronger != hp::parameter_server;
    if (plan.job.is_on(stronger) && !idle && !coexists) return stronger;
  }
  return {};
}

std::string suspicion_about_known(const std::string& name, const ClusterPlan& plan) {
  const PyValue value = plan.job.hyperparameter(name);
  if (!value.is_true()) return {};
  if (is_one_of(ascii_lower(py_str(value)), {"false", "no", "off", "none", "0"})) {
    return fmt::format(
        "{} is the word {}, and AWS reads any word as on. Write false, in lower case and without "
        "inner quotes.",
        name, py_str(value));
  }
  if (!has_item(switches_of(std::nullopt), name)) return {};
  if (!has_item(switches_of(plan.framework), name)) {
    return fmt::format(
        "The {} launcher ignores {}. Use that framework's own distribution, or another image.",
        name_of(plan.framework), name);
  }
  if (const std::string stronger = overrider_of(name, plan); !stronger.empty()) {
    return fmt::format("{} has no effect, because {} overrides it. Keep one.", name, stronger);
  }
  if (name != hp::mirrored_as_announced || plan.job.is_on(hp::mirrored)) return {};
  return fmt::format("{} was announced, but AWS's released packages ignore it. Write {}.", name,
                     hp::mirrored);
}

}  // namespace

Sightings suspect_switch(const Evidence& evidence) {
  if (!evidence.run.has_launcher) return {};
  const ClusterPlan& plan = evidence.run.cluster;
  Sightings found;
  Words known = switches_of(std::nullopt);
  append(known, {hp::native_launcher, hp::compiler});
  for (const auto& entry : plan.job.hyperparameters) {
    const std::string& name = entry.first;
    std::string suspicion;
    if (has_item(known, name)) {
      suspicion = suspicion_about_known(name, plan);
    } else if (name.size() > 15 && !is_one_of(name, {hp::program, hp::region, hp::job_name,
                                                     hp::log_level, hp::submit_directory})) {
      const std::string likely = nearest(name, known).front();
      const bool has_the_form = name.starts_with("sagemaker_") && name.ends_with("_enabled");
      if (has_the_form || edit_distance(name, likely) <= 3) {
        suspicion = fmt::format("No launcher reads {}. Did you mean {}?", name, likely);
      }
    }
    if (!suspicion.empty()) found.push_back({.message = suspicion});
  }
  return found;
}

}  // namespace smcluster::check
