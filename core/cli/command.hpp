// A command as plain data, so that only main.cpp needs the argument parser.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"

namespace kp::host {

struct Flag {
  const char* name;  ///< "--verify", or "FILE" for a positional argument
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  const char* help;
  const char* placeholder = "";
  bool required = false;
};

struct Command {
  const char* name;  ///< "plugin new" is a subcommand
  const char* summary;
  const char* examples;
  std::vector<Flag> flags;  ///< these point into state that `run` owns
  std::function<Exit()> run;
  std::vector<std::string>* after_dashes = nullptr;  ///< if it takes words after `--`
};

Command run_command();
Command check_command();
Command bench_command();
Command tune_command();
Command emulate_command();
Command ops_command();
Command schema_command();
Command test_command();
Command plugin_new_command();
Command plugin_check_command();

}  // namespace kp::host
