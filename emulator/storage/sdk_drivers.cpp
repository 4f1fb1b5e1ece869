#include "emulator/storage/sdk_drivers.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "launcher/contract/names.hpp"

namespace smcluster {

std::string find_sdk_driver(const Job& job, const std::vector<ChannelData>& channels) {
  static const RE2 last_step(
      R"re(echo "Running (?:Torchrun Driver|MPI Driver|Basic Script driver)"\n)re"
      R"(\$SM_PYTHON_CMD \S+/((?:torchrun|mpi|basic_script)_driver\.py)\n)");
  std::string driver;
  if (!has_text(join(job.command, " "), "/sm_train.sh")) return driver;
  for (const auto& data : channels) {
    if (data.channel.name != sdk_drivers_channel) continue;
    const auto script = std::ranges::find(data.objects, "sm_train.sh", &Object::key);
    if (script != data.objects.end())
      RE2::PartialMatch(read_file(script->source), last_step, &driver);
  }
  return driver;
}

Words dry_run_of_sdk_driver(const std::string& driver) {
  return {"/bin/bash", "-ec",
          fmt::format("python3 {0}/{1}/scripts/environment.py; . /opt/ml/input/sm_training.env; "
                      "python3 {0}/{1}/distributed_drivers/{2}",
                      opt_ml::data, sdk_drivers_channel, driver)};
}

}  // namespace smcluster
