#include "emulator/isolation/isolation.hpp"

#include <fmt/core.h>

#include "emulator/isolation/loopback/loopback.hpp"
#include "emulator/isolation/namespaces/namespaces.hpp"

namespace smcluster {

std::unique_ptr<Isolation> make_isolation(IsolationChoice choice) {
  if (choice == IsolationChoice::loopback) return make_loopback_isolation();
  const std::string obstacle = find_namespace_obstacle();
  if (obstacle.empty()) return make_namespace_isolation();
  if (choice == IsolationChoice::automatic) return make_loopback_isolation();
  throw std::runtime_error("--isolation namespaces cannot work here: " + obstacle +
                           " Or use --isolation loopback, which needs nothing.");
}

std::string address_text(uint32_t address) {
  return fmt::format("{}.{}.{}.{}", address >> 24U, address >> 16U & 255U, address >> 8U & 255U,
                     address & 255U);
}

}  // namespace smcluster
