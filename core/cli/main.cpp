#include <CLI/CLI.hpp>

#include "base/text.hpp"
#include "base/threads.hpp"
#include "cli/command.hpp"
#include "cli/print.hpp"
#include "cli/signals.hpp"
#include "device/host_extensions.hpp"

namespace kp::host {
namespace {

constexpr const char* exit_statuses =
    "Exit status: 0 done; 1 a check failed; 2 bad usage, pipeline or data file; 3 the machine "
    "failed.";

std::vector<Command> all_commands() {
  return {run_command(),        check_command(),       bench_command(), test_command(),
          tune_command(),       emulate_command(),     ops_command(),   schema_command(),
          plugin_new_command(), plugin_check_command()};
}

void add_flag(CLI::App& app, const Flag& flag) {
  if (bool* const* target = std::get_if<bool*>(&flag.target)) {
    app.add_flag(flag.name, **target, flag.help);
    return;
  }
  CLI::Option* option = nullptr;
  if (std::string* const* text = std::get_if<std::string*>(&flag.target)) {
    option = app.add_option(flag.name, **text, flag.help)->take_last();
  } else {
    option =
        app.add_option(flag.name, *std::get<std::vector<std::string>*>(flag.target), flag.help);
    // One value each time, or a repeatable flag would swallow the FILE after it.
    if (flag.name[0] == '-') option->allow_extra_args(false);
  }
  option->type_name(flag.placeholder)->required(flag.required);
}

CLI::App* add_command(CLI::App& root, const Command& command) {
  const std::vector<std::string> words = split(command.name, ' ');
  CLI::App* parent = &root;
  if (words.size() > 1) {
    const auto groups =
        root.get_subcommands([&](CLI::App* app) { return app->get_name() == words[0]; });
    parent =
        groups.empty() ? root.add_subcommand(words[0], "Make or check a " + words[0]) : groups[0];
    parent->require_subcommand(1);
  }
  CLI::App* app = parent->add_subcommand(words.back(), command.summary);
  app->footer(std::string("Examples:\n") + command.examples);
  for (const Flag& flag : command.flags) add_flag(*app, flag);
  return app;
}

void refuse_unknown_command(const std::string& word, const std::vector<Command>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(split(command.name, ' ')[0]);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  reject({}, "unknown command " + in_quotes(word),
         word.find('.') != std::string::npos ? "to run it: kernelpipe run " + word
                                             : suggestion(word, names));
}

Exit dispatch(int argc, char** argv) {
  CLI::App root("Runs YAML pipelines of plugin kernels on a GPU or a CPU.", "kernelpipe");
  root.set_version_flag("--version", "kernelpipe " KERNELPIPE_VERSION);
  root.require_subcommand(0, 1)->footer(exit_statuses);
  const std::vector<Command> commands = all_commands();
  std::vector<CLI::App*> apps;
  apps.reserve(commands.size());
  for (const Command& command : commands) apps.push_back(add_command(root, command));
  if (argc > 1) refuse_unknown_command(argv[1], commands);
  for (const Command& command : commands) {
    if (command.after_dashes == nullptr || argc < 2 || argv[1] != std::string_view(command.name))
      continue;
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    command.after_dashes->assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    root.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) reject({}, error.what(), "--help shows the usage");
    root.exit(error);
    return Exit::done;
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (apps[i]->parsed()) return commands[i].run();
  }
  std::fputs(root.help().c_str(), stderr);
  return Exit::bad_input;
}

}  // namespace
}  // namespace kp::host

int main(int argc, char** argv) {
  kp::host::install_signal_handlers();
  kp::host::limit_openmp_spinning();
  const kp::host::PluginNotes notes(kp::host::print_note);
  const bool json = std::count(argv, std::find(argv, argv + argc, std::string_view("--")),
                               std::string_view("--json")) > 0;
  return static_cast<int>(
      kp::host::reporting_errors(json, [&] { return kp::host::dispatch(argc, argv); }));
}
