#include "ranks/team.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/installation.hpp"

namespace kp::host {
namespace {

constexpr const char* how_to_build_transport =
    "build the transport for your own MPI, and name it in KERNELPIPE_MPI_LIBRARY; docs/ranks.md "
    "shows how";

const kp_transport* start_transport() {
  const char* const given = std::getenv("KERNELPIPE_MPI_LIBRARY");
  const std::string path =
      given != nullptr ? given
                       : (installation_folder() / "lib/kernelpipe/libkernelpipe_mpi.so").string();
  // Open MPI's own plugins look for its symbols among the global ones.
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const start = library != nullptr ? dlsym(library, KP_TRANSPORT_START) : nullptr;
  if (start == nullptr)
    fail(std::string("--distribute needs MPI: ") + dlerror(), how_to_build_transport);
  return reinterpret_cast<const kp_transport* (*)()>(start)();
}

template <class Number>
std::span<std::byte> bytes_of(Number& number) {
  return std::as_writable_bytes(std::span(&number, 1));
}

}  // namespace

Team::Team() : transport_(start_transport()) {
  // Under another MPI's launcher, each process takes itself for the whole job.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* const launched = std::getenv(name);
    if (launched == nullptr || transport_->ranks > 1 || std::strtol(launched, nullptr, 10) <= 1)
      continue;
    fail(fmt::format(
             "{} processes were launched, but MPI sees one, so the launcher is another MPI's",
             launched),
         how_to_build_transport);
  }
}

std::string Team::machine_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string Team::name() const {
  return fmt::format("rank {} on {}", transport_->rank, machine_name());
}

Error Team::blamed(const Error& error) const {
  return {error.exit(), name() + ": " + error.what(), error.location(), error.hint()};
}

void Team::post(int peer, bool is_outgoing, std::span<std::byte> bytes) {
  constexpr std::size_t most_at_once = std::size_t{1} << 30U;  // MPI counts in int
  for (std::size_t start = 0; start < bytes.size(); start += most_at_once) {
    const kp_message_to_post message{
        peer, is_outgoing ? 1 : 0, bytes.data() + start,
        static_cast<int>(std::min(most_at_once, bytes.size() - start))};
    transport_->post(&message);
  }
}

void Team::pass(int peer, bool is_outgoing, std::span<std::byte> bytes) {
  post(peer, is_outgoing, bytes);
  wait();
}

// In both trees, a rank's parent is the one without its lowest set bit.
void Team::reduce(std::span<std::byte> bytes, bool has_any, const Joiner& join) {
  constexpr std::size_t always_sent = 4096;  // a word about so few costs as much as they do
  const bool asks = bytes.size() > always_sent;
  const auto [own, count] = ranks();
  for (int step = 1; (own & step) == 0 && own + step < count; step *= 2) {
    bool is_sent = true;
    if (asks) pass(own + step, false, bytes_of(is_sent));
    if (!is_sent) continue;
    later_.resize(bytes.size());
    pass(own + step, false, later_);
    join(bytes, later_);
    has_any = true;
  }
  if (own > 0 && asks) pass(own & (own - 1), true, bytes_of(has_any));
  if (own > 0 && (has_any || !asks)) pass(own & (own - 1), true, bytes);
}

void Team::broadcast(std::span<std::byte> bytes) {
  const auto [own, count] = ranks();
  if (own > 0) pass(own & (own - 1), false, bytes);
  for (int step = 1; (own & step) == 0 && own + step < count; step *= 2)
    post(own + step, true, bytes);
  wait();
}

Int64 Team::least(Int64 value) {
  reduce(bytes_of(value), true, [&](std::span<std::byte>, std::span<const std::byte> later) {
    Int64 other = 0;
    std::memcpy(&other, later.data(), sizeof other);
    value = std::min(value, other);
  });
  broadcast(bytes_of(value));
  return value;
}

std::string Team::broadcast(std::string text) {
  std::size_t size = text.size();
  broadcast(bytes_of(size));
  text.resize(size);
  broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

std::vector<std::string> Team::gather(std::string text) {
  const auto pass_text = [&](int peer, std::string& any) {
    std::size_t size = any.size();
    pass(peer, !is_first(), bytes_of(size));
    any.resize(size);
    pass(peer, !is_first(), std::as_writable_bytes(std::span(any)));
  };
  if (!is_first()) {
    pass_text(0, text);
    return {};
  }
  std::vector<std::string> all(transport_->ranks);
  all[0] = std::move(text);
  for (int peer = 1; peer < transport_->ranks; ++peer) pass_text(peer, all[peer]);
  return all;
}

void Team::together(const std::function<void()>& work) {
  std::optional<Error> error;
  try {
    work();
  } catch (...) {
    error = caught_error();
  }
  const int first_failed = static_cast<int>(least(error ? transport_->rank : transport_->ranks));
  if (first_failed == transport_->ranks) return;
  const bool all_failed = holds_on_all(error.has_value());
  if (first_failed != transport_->rank) throw TeamStopped{};
  throw TeamStopped{all_failed && error->exit() != Exit::machine_failed ? *error : blamed(*error)};
}

void Team::abort(Exit exit) {
  transport_->abort(static_cast<int>(exit));
  _exit(static_cast<int>(exit));
}

bool holds_on_all(Team* team, bool own) { return team != nullptr ? team->holds_on_all(own) : own; }

void together(Team* team, const std::function<void()>& work) {
  team != nullptr ? team->together(work) : work();
}

}  // namespace kp::host
