#include "emulator/plan/machine_facts.hpp"

#include <fmt/format.h>

namespace smcluster {

std::string address_text(uint32_t address) {
  return fmt::format("{}.{}.{}.{}", address >> 24U, address >> 16U & 255U, address >> 8U & 255U,
                     address & 255U);
}

}  // namespace smcluster
