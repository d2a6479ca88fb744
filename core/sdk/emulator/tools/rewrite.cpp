// rewrite DEVICE HOST OUTPUT: for kernelpipe_add_plugin. The first two are one file, preprocessed
// with __CUDA_ARCH__ and without.
#include "rewrite.hpp"

#include <fstream>
#include <iostream>
#include <sstream>

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: rewrite DEVICE HOST OUTPUT");
  const auto read = [&](bool for_device) {
    std::ostringstream text;
    if (!(text << std::ifstream(argv[for_device ? 1 : 2]).rdbuf()))
      throw std::runtime_error("cannot read the preprocessed source");
    return text.str();
  };
  const std::string text = kp::emulator::rewrite(
      read, [](const std::string& note) { std::cerr << "note: " << note << '\n'; });
  if (!(std::ofstream(argv[3]) << text << std::flush))
    throw std::runtime_error(std::string("cannot write ") + argv[3]);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
