#include "emulator/common/json.hpp"
#include "emulator/job/sdk_rules.hpp"

namespace smcluster {

void check_model_parallel(const Json& parameters) {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw InputError("--distribution: in modelparallel's parameters, " + otherwise);
  };
  require(parameters.is_object(), "an object is needed");
  const auto check = [&](const char* key, const auto& is_valid, const std::string& kind) {
    require(!parameters.contains(key) || is_valid(parameters[key]), key + (" must be " + kind));
  };
  const auto check_choice = [&](const char* key, const Words& choices) {
    check(
        key,
        [&](const Json& value) {
          return value.is_string() && has_item(choices, value.get<std::string>());
        },
        "one of " + join(choices, ", "));
  };
  const auto check_integer = [&](const char* key, int least) {
    check(
        key, [&](const Json& value) { return value.is_number_integer() && value >= least; },
        "a whole number from " + std::to_string(least));
  };

  check_choice("pipeline", {"simple", "interleaved", "_only_forward"});
  check_choice("placement_strategy", {"spread", "cluster"});
  check_choice("optimize", {"speed", "memory"});
  for (const char* key : {"microbatches", "partitions", "active_microbatches"})
    check_integer(key, 1);
  check_integer("ddp_port", 0);
  for (const char* key : {"auto_partition", "contiguous", "load_partition", "horovod", "ddp",
                          "deterministic_server"}) {
    check(
        key, [](const Json& value) { return value.is_boolean(); }, "true or false");
  }
  check(
      "partition_file", [](const Json& value) { return value.is_string(); }, "text");
  check(
      "memory_weight",
      [](const Json& value) { return value.is_number() && value >= 0 && value <= 1; },
      "between 0 and 1");
  check(
      "default_partition",
      [&](const Json& value) { return value < member(parameters, "partitions"); },
      "less than partitions");

  const bool ddp = member(parameters, "ddp") == true;
  require(member(parameters, "auto_partition") != false || parameters.contains("default_partition"),
          "auto_partition false needs default_partition");
  require(ddp || !(parameters.contains("ddp_port") || parameters.contains("ddp_dist_backend")),
          "ddp_port and ddp_dist_backend need ddp to be true");
  require(!(ddp && member(parameters, "horovod") == true), "ddp and horovod cannot both be true");
}

}  // namespace smcluster
