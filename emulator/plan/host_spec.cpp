#include "emulator/plan/host_spec.hpp"

namespace smcluster {

std::string FileSpec::text() const {
  std::string whole;
  for (const auto& part : parts) whole += *part;
  return whole;
}

Environment HostVariables::whole() const {
  Environment environment = *common;
  for (const Environment* layer : {&own, &of_job, &lists}) overlay(environment, *layer);
  return environment;
}

}  // namespace smcluster
