#include "emulator/cli/commands.hpp"
#include "emulator/common/program.hpp"

int main(int count, char** arguments) {
  return smcluster::run_program(count, arguments, smcluster::dispatch);
}
