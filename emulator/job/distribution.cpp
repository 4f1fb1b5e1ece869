#include <fmt/format.h>

#include "emulator/common/json.hpp"
#include "emulator/common/spelling.hpp"
#include "emulator/job/distribution_switches.hpp"
#include "emulator/job/sdk_rules.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

Words strategy_names(std::optional<Framework> only_for = std::nullopt) {
  Words names;
  for (const auto& each : distribution_switches) {
    if (!each.strategy.empty() && (!only_for || each.only_for == only_for))
      names.emplace_back(each.strategy);
  }
  return names;
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw InputError("--distribution: " + otherwise);
}

bool is_enabled(const Json& parent, std::string_view key) {
  return member(member(parent, key), "enabled") == true;
}

void check_strategy(const std::string& name, const Json& settings, const Words& known) {
  require(has_item(known, name),
          fmt::format("{:.80} is unknown; did you mean {}?", name, nearest(name, known).front()));
  require(settings.is_object(), name + R"( must be an object, such as {"enabled": true})");
  require(!settings.contains("enabled") || settings["enabled"].is_boolean(),
          name + ".enabled must be true or false, without quotes");
}

/// The groups that train, and the instance type to which the rules apply.
std::pair<Words, std::string> training_groups(const Json& distribution, const Job& job) {
  const Json& named = member(distribution, "instance_groups");
  if (!job.heterogeneous) {
    require(named.empty(), "it names instance_groups, and the job has none; add --group");
    return {{}, job.groups[0].instance_type};
  }
  if (named.empty() && job.groups.size() == 1)
    return {{job.groups[0].name}, job.groups[0].instance_type};
  require(
      named.is_array() && named.size() == 1,
      R"(name exactly one of the job's groups, as in {"mpi": {"enabled": true}, "instance_groups": ["NAME"]})");
  const auto group = std::find_if(job.groups.begin(), job.groups.end(),
                                  [&](const InstanceGroup& each) { return named[0] == each.name; });
  require(group != job.groups.end(), "the job has no instance group " + to_text(named[0]));
  return {{group->name}, group->instance_type};
}

void check_framework(const Json& distribution, const FrameworkChoice& choice) {
  for (const auto& name : strategy_names(Framework::pytorch)) {
    require(!is_enabled(distribution, name) || choice.framework == Framework::pytorch,
            fmt::format("{} needs --framework pytorch, not {}", name, name_of(choice.framework)));
  }
  require(!(distribution.contains("pytorchddp") && distribution.contains("smdistributed")),
          "pytorchddp and smdistributed cannot be combined; keep one");
  if (!is_enabled(distribution, "multi_worker_mirrored_strategy")) return;
  require(choice.framework == Framework::tensorflow && !choice.is_older_than(2, 9),
          "multi_worker_mirrored_strategy needs --framework tensorflow, version 2.9 or later");
  require(
      !distribution.contains("smdistributed") && !distribution.contains("parameter_server"),
      "multi_worker_mirrored_strategy cannot be combined with smdistributed or parameter_server");
}

void add_smdistributed(const Json& distribution, const Job& job, Json& values) {
  const Json& settings = distribution["smdistributed"];
  require(settings.size() <= 1,
          "smdistributed takes one of dataparallel and modelparallel, not both");
  for (const auto& item : settings.items()) {
    check_strategy(item.key(), item.value(), {"dataparallel", "modelparallel"});
  }
  const bool p5 = std::any_of(job.groups.begin(), job.groups.end(), [](const InstanceGroup& group) {
    return has_text(group.instance_type, "p5.48xlarge");
  });
  require(
      is_enabled(distribution, "torch_distributed") ||
          !(p5 || has_text(job.image, "2.0.1-gpu-py310-cu121")),
      "smdistributed needs torch_distributed beside it on ml.p5.48xlarge and on CUDA 12.1 images");
  const Json& parameters = member(member(settings, "modelparallel"), "parameters");
  if (is_enabled(settings, "modelparallel") && !parameters.empty()) {
    check_model_parallel(parameters);
    values["mp_parameters"] = parameters;
  }
  values[hp::dataparallel] = is_enabled(settings, "dataparallel");
  values[hp::instance_type] = job.heterogeneous ? Json() : Json(job.groups[0].instance_type);
  if (is_enabled(settings, "dataparallel")) {
    values[hp::dataparallel_options] =
        settings["dataparallel"].value("custom_mpi_options", Json(""));
  }
}

Json common_values(const Json& distribution, const Job& job, const Words& groups) {
  Json values = Json::object();
  if (!groups.empty()) values[hp::distribution_groups] = groups;
  const auto copy_switch = [&](const char* key, const char* name) {
    if (distribution.contains(key)) values[name] = is_enabled(distribution, key);
  };
  copy_switch("pytorchxla", hp::xla);
  copy_switch("parameter_server", hp::parameter_server);
  copy_switch("mpi", hp::mpi);
  if (distribution.contains("mpi")) {
    const Json& count = member(distribution["mpi"], "processes_per_host");
    if (!count.is_null() && count != 0) values[hp::processes_per_host] = count;
    values[hp::mpi_options] = distribution["mpi"].value("custom_mpi_options", Json(""));
  }
  if (distribution.contains("smdistributed")) add_smdistributed(distribution, job, values);
  copy_switch("multi_worker_mirrored_strategy", hp::mirrored);
  require(
      groups.empty() || member(values, hp::mpi) == true || member(values, hp::dataparallel) == true,
      "with instance groups, the strategy must be mpi, smdistributed or torch_distributed");
  return values;
}

}  // namespace

bool FrameworkChoice::is_older_than(int major, int minor) const {
  const Words parts = split(version, ".");
  if (parts.empty()) return false;
  const auto part = [&](size_t i) {
    return i < parts.size() ? parse_number<int>(parts[i]).value_or(0) : 0;
  };
  return std::pair(part(0), part(1)) < std::pair(major, minor);
}

Json parse_distribution(const std::string& text) {
  const Json enabled = {{"enabled", true}};
  Json distribution = trim(text).starts_with("{") ? parse_json(text, "--distribution")
                      : text == "smdistributed"   ? Json{{text, {{"dataparallel", enabled}}}}
                                                  : Json{{text, enabled}};
  for (const auto& item : distribution.items()) {
    if (item.key() != "instance_groups") check_strategy(item.key(), item.value(), strategy_names());
  }
  return distribution;
}

std::optional<Framework> framework_of_distribution(const Json& distribution) {
  for (const Framework framework : {Framework::pytorch, Framework::tensorflow}) {
    for (const auto& name : strategy_names(framework)) {
      if (distribution.contains(name)) return framework;
    }
  }
  return std::nullopt;
}

Json distribution_hyperparameters(const Json& distribution, const Job& job,
                                  const FrameworkChoice& choice) {
  check_framework(distribution, choice);
  const auto [groups, instance_type] = training_groups(distribution, job);
  require(!instance_type.starts_with("ml.trn") || distribution.empty() ||
              (distribution.size() == 1 && distribution.contains("torch_distributed")),
          instance_type + " accepts torch_distributed and no other key");
  require(!distribution.contains("pytorchxla") || !job.hyperparameter(hp::compiler).is_none(),
          "pytorchxla needs Training Compiler; add --training-compiler");

  Json values = Json::object();
  if (distribution.contains("pytorchddp") && !has_text(job.image, "huggingface")) {
    // The PyTorch estimator turns it into smdistributed; the Hugging Face one keeps its own switch.
    Json rewritten = distribution;
    rewritten["smdistributed"] = {{"dataparallel", distribution["pytorchddp"]}};
    rewritten.erase("pytorchddp");
    return distribution_hyperparameters(rewritten, job, choice);
  }
  if (is_enabled(distribution, "pytorchddp")) {
    values[hp::pytorch_ddp] = true;
  } else if (is_enabled(distribution, "torch_distributed")) {
    require(job.entry_point().ends_with(".py"), "torch_distributed needs a .py entry point");
    if (distribution.contains("smdistributed")) values = common_values(distribution, job, groups);
    values[hp::torch_distributed] = true;
  } else {
    return common_values(distribution, job, groups);
  }
  if (!job.heterogeneous) values[hp::instance_type] = instance_type;
  return values;
}

}  // namespace smcluster
