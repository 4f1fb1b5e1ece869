// The nvidia-smi of a host whose GPUs are the stand-in's.

#include <getopt.h>

#include <array>
#include <cstdio>

#include "emulator/guest/nvidia_smi/answers.hpp"
#include "launcher/support/environment.hpp"

namespace smcluster {
namespace {

/// Any other option gives the overview: scripts use those only to print something.
SmiQuestion read_question(int count, char** arguments) {
  constexpr std::array options{option{"list-gpus", no_argument, nullptr, 'L'},
                               option{"id", required_argument, nullptr, 'i'},
                               option{"query-gpu", required_argument, nullptr, 'G'},
                               option{"query-compute-apps", required_argument, nullptr, 'P'},
                               option{"format", required_argument, nullptr, 'F'},
                               option{}};
  opterr = 0;
  SmiQuestion question;
  while (true) {
    const int found = getopt_long(count, arguments, "Li:", options.data(), nullptr);
    if (found < 0) return question;
    const Words values = split(optarg == nullptr ? "" : optarg, ", ");
    if (found == 'L') question.kind = SmiQuestion::Kind::list;
    if (found == 'G') question.kind = SmiQuestion::Kind::gpu_fields;
    if (found == 'P') question.kind = SmiQuestion::Kind::process_fields;
    if (found == 'G' || found == 'P') question.fields = values;
    if (found == 'F') question.format = values;
    if (found == 'i') question.ids = values;
  }
}

}  // namespace
}  // namespace smcluster

int main(int count, char** arguments) {
  using namespace smcluster;
  try {
    const StandInGpus gpus = decode_gpus(value_of(process_environment(), stand_in_gpus_variable));
    fputs(answer(read_question(count, arguments), gpus).c_str(), stdout);
    return 0;
  } catch (const std::exception& error) {
    puts(error.what());
    return 2;
  }
}
