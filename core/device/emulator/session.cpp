#include "device/emulator/session.hpp"

#include <fmt/format.h>

#include <utility>

#include "device/host_extensions.hpp"

namespace kp::host::emulator {
namespace {

/// As many coordinates as the launch uses.
std::string coordinates(std::uint64_t index, const kp_dim3& size) {
  const kp_dim3 at = unflatten(index, size);
  if (size.z > 1) return to_string(at);
  return size.y > 1 ? fmt::format("({}, {})", at.x, at.y) : std::to_string(at.x);
}

Finding locate(const Fault& fault, const kp_emulator_launch_args* launch) {
  Finding finding{
      fault.kind, fault.is_warning, launch != nullptr ? kernel_name(*launch) : "", {}, fault.title};
  if (launch != nullptr) finding.text += ", in kernel " + finding.kernel;
  for (const Event& event : fault.events) {
    finding.text +=
        event.block == Event::on_host || launch == nullptr
            ? "\n  " + event.what
            : fmt::format("\n  block {}, thread {} {}", coordinates(event.block, launch->blocks),
                          coordinates(event.thread, launch->threads), event.what);
    if (event.site == Site{}) continue;
    finding.text += "\n    at " + to_string(finding.lines.emplace_back(source_line_of(event.site)));
  }
  if (!fault.advice.empty()) finding.text += "\n  " + fault.advice;
  return finding;
}

}  // namespace

kp_dim3 unflatten(std::uint64_t index, const kp_dim3& size) {
  return {static_cast<std::uint32_t>(index % size.x),
          static_cast<std::uint32_t>(index / size.x % size.y),
          static_cast<std::uint32_t>(index / size.x / size.y)};
}

std::string to_string(const kp_dim3& size) {
  return fmt::format("({}, {}, {})", size.x, size.y, size.z);
}

std::string kernel_name(const kp_emulator_launch_args& launch) {
  return launch.kernel_name != nullptr ? launch.kernel_name
                                       : LibraryImage(launch.kernel).function_name(launch.kernel);
}

// Never destroyed: a program's own destructors may still call CUDA.
Session& Session::current() {
  static auto* const session = new Session;
  return *session;
}

void Session::report(const Fault& fault, const kp_emulator_launch_args* launch) {
  if (allowed.contains(fault.kind)) return;
  const Finding finding = locate(fault, launch);
  if (!seen_
           .emplace(fault.kind, fault.is_warning,
                    std::set(finding.lines.begin(), finding.lines.end()))
           .second)
    return;
  if (is_program()) return on_finding(finding);
  if (fault.is_warning) return pass_note_on(("warning: " + finding.text).c_str());
  errors_ += (errors_.empty() ? "" : "\n") + finding.text;
}

void Session::fail_step_if_wrong() {
  if (errors_.empty()) return;
  seen_.clear();  // so that the same kernel fails again
  throw std::runtime_error(std::exchange(errors_, {}));
}

void Session::add_counts(const kp_emulator_launch_args& launch, const SiteCounts& counts) {
  SiteCounts& totals = counts_[kernel_name(launch)];
  for (const auto& [site, more] : counts) totals[site] += more;
}

std::vector<CounterRow> Session::take_counters() {
  std::map<std::tuple<std::string, SourceLine, Space>, Counts> by_line;
  for (const auto& [kernel, counts] : std::exchange(counts_, {})) {
    std::vector<const void*> codes;
    codes.reserve(counts.size());
    for (const auto& [site, own] : counts) codes.push_back(site.first);
    look_up_source_lines(codes);
    for (const auto& [site, own] : counts)
      by_line[{kernel, source_line_of({.code = site.first}), site.second}] += own;
  }
  std::vector<CounterRow> rows;
  rows.reserve(by_line.size());
  for (const auto& [key, counts] : by_line)
    rows.push_back({get<0>(key), get<1>(key), get<2>(key), counts});
  return rows;
}

}  // namespace kp::host::emulator
