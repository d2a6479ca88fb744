#include "measure/trace.hpp"

#include <nlohmann/json.hpp>

namespace kp::host {

std::string format_trace(const std::vector<Span>& spans, const DeviceInfo& device) {
  constexpr int host_track = 1;
  constexpr int device_track = 2;
  const auto naming = [](const char* kind, int track, const std::string& name) {
    return nlohmann::json{
        {"ph", "M"}, {"name", kind}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}};
  };
  nlohmann::json events = {naming("process_name", host_track, "kernelpipe"),
                           naming("thread_name", host_track, "host"),
                           naming("thread_name", device_track, device.name)};
  for (const Span& span : spans) {
    events.push_back({{"ph", "X"},
                      {"name", span.name},
                      {"pid", 1},
                      {"tid", span.on_device ? device_track : host_track},
                      {"ts", span.start * 1e3},
                      {"dur", span.duration * 1e3}});
  }
  return nlohmann::json{{"traceEvents", events}}.dump(-1, ' ', false,
                                                      nlohmann::json::error_handler_t::replace) +
         "\n";
}

}  // namespace kp::host
