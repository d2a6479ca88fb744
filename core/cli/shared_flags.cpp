#include "cli/shared_flags.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/text.hpp"
#include "cli/print.hpp"

namespace kp::host {

Int64 parse_count(const std::string& text, const char* flag, Int64 least, Int64 most) {
  Int64 value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < least || value > most) {
    reject({}, fmt::format("{} takes a whole number from {} to {}, not {}", flag, least, most,
                           in_quotes(text)));
  }
  return value;
}

std::vector<Flag> SharedFlags::with_basic_flags(std::vector<Flag> own) {
  own.push_back({"--plugin-path", &plugin_paths, "Also load the plugins in this folder", "DIR"});
  own.push_back({"--json", &json, "Print one JSON document on stdout"});
  return own;
}

std::vector<Flag> SharedFlags::with_pipeline_flags(std::vector<Flag> own) {
  own.insert(
      own.end(),
      {{"--device", &device, "auto (the default), cpu, cuda, cuda:N, emulator or emulator:jit",
        "DEVICE"},
       {"--impl", &impl, "Use this implementation in every step that has it", "NAME"},
       {"--set", &given.params, "Override a param", "NAME=VALUE"},
       {"--input", &given.inputs, "Read an input from this file", "NAME=PATH"},
       {"--output", &given.outputs, "Write a tensor to this file, or `print` it", "NAME=PATH"},
       {"--output-dir", &output_folder, "Where the pipeline's own output paths lead", "DIR"},
       {"--confine", &confine, "Refuse to write outside --output-dir"},
       {"--no-fuse", &no_fuse, "Run each step as a kernel of its own"}});
  return with_basic_flags(std::move(own));
}

Overrides SharedFlags::overrides() const {
  Overrides all = given;
  all.output_folder = output_folder;
  return all;
}

Context SharedFlags::open_context() const {
  return {plugin_search_path(plugin_paths), try_loading_in_child};
}

std::unique_ptr<Device> SharedFlags::open() const {
  return open_device(parse_device(device), print_note);
}

PlanOptions SharedFlags::plan_options(const DeviceInfo& info) const {
  return {.device = info,
          .impl = impl,
          .fuse = !no_fuse,
          .note_giving_way = parse_device(device).kind.has_value(),
          .notes = print_note};
}

}  // namespace kp::host
