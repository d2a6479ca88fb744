#include "cli/saving.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"

namespace kp::host {
namespace {

// With --json, stdout holds the document alone.
void print_frame(const std::string& name, const Tensor& tensor, bool json) {
  if (isatty(STDERR_FILENO) != 0) std::fputs("\r\033[K", stderr);  // the progress bar
  std::FILE* const stream = json ? stderr : stdout;
  std::fputs((format_frame(name, tensor) + "\n").c_str(), stream);
  std::fflush(stream);
}

// As after Ctrl-C: the run may have hours to go, and only leaving stops a GPU's loop.
[[noreturn]] void give_up_the_run(const std::exception_ptr& failure, bool json) {
  const Exit exit = reporting_errors(json, [&]() -> Exit { std::rethrow_exception(failure); });
  std::fflush(nullptr);
  _exit(static_cast<int>(exit));
}

}  // namespace

Saving saving_for(const SharedFlags& flags) {
  return {
      [&](const std::string& name, const Tensor& tensor) { print_frame(name, tensor, flags.json); },
      [&](const std::filesystem::path& file) {
        if (flags.confine) vet_confinement(file, {}, flags);
      },
      [&](const std::exception_ptr& failure) { give_up_the_run(failure, flags.json); }};
}

Json saved_to_json(const Plan& plan, const RunReport& report) {
  Json list = Json::array();
  for (const auto& [series, frame] : frames_of(plan)) {
    std::vector<std::string> names(frame.tensors.size());
    std::ranges::transform(frame.tensors, names.begin(), &NamedTensor::name);
    list.push_back({{"names", names},
                    {"path", frame.path.as_written().string()},
                    {"frames", report.saved_frames.at(series)}});
  }
  return list;
}

std::string saved_to_text(const Plan& plan, const RunReport& report) {
  std::string text;
  for (const Json& series : saved_to_json(plan, report)) {
    const Int64 frames = series["frames"];
    text += fmt::format("{} -> {}, {} frame{}\n", joined(series["names"]), series.value("path", ""),
                        frames, frames == 1 ? "" : "s");
  }
  return text;
}

}  // namespace kp::host
