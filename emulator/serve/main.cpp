#include "emulator/common/program.hpp"
#include "emulator/serve/serve.hpp"

int main(int count, char** arguments) {
  return smcluster::run_program(count, arguments, smcluster::api::serve);
}
