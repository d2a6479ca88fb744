#include "launch.hpp"

#include <fmt/format.h>

#include "io/tensor_file.hpp"
#include "pipeline/read.hpp"

#ifndef KP_MPIRUN
#define KP_MPIRUN ""
#endif

namespace kp::test {

bool has_mpi() { return !std::string_view(KP_MPIRUN).empty(); }

Job::Job(const std::string& yaml, std::string device_name) : device(std::move(device_name)) {
  write("p.yaml", yaml);
}

std::string Job::mpirun(int ranks) {
  // Open MPI's settings, for containers and machines with few cores. Without
  // --foreground, timeout passes on each signal twice.
  return fmt::format(
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
      "OMPI_MCA_rmaps_base_oversubscribe=1 "
      "OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 "
      "OMPI_MCA_plm=isolated "
      "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none "
      "timeout --foreground 120 '{}' -n {} ",
      KP_MPIRUN, ranks);
}

std::string Job::command(int ranks, const std::string& flags) const {
  return environment + mpirun(ranks) +
         "kernelpipe run p.yaml --distribute --split-from 0 --device " + device + " " + flags;
}

HostTensor Job::load(const std::string& name, const std::string& key) const {
  return host::read_all(*host::open_tensor(path() / name, {.default_key = key}));
}

void Job::require_same_results(int ranks, const std::string& flags, double tolerance) const {
  CAPTURE(ranks, flags);
  const std::vector<std::string> names = output_names(host::load_pipeline(path() / "p.yaml", {}));
  const auto into = [&](const std::string& folder) {
    std::string text;
    for (const std::string& name : names)
      text += fmt::format(" --output {0}={1}/{0}.npy", name, folder);
    return text;
  };
  if (!has("one")) {
    const Finished alone =
        shell("kernelpipe run p.yaml --device " + device + " " + flags + into("one"));
    INFO(alone.err);
    REQUIRE(alone.status == 0);
  }
  const Finished shared = on_ranks(ranks, flags + into("many"));
  INFO(shared.err);
  REQUIRE(shared.status == 0);
  for (const std::string& name : names) {
    const HostTensor wanted = load("one/" + name + ".npy");
    const HostTensor got = load("many/" + name + ".npy");
    CAPTURE(name);
    REQUIRE(TensorType(got) == TensorType(wanted));
    CAPTURE(largest_difference(got, wanted));
    const bool has_same_bits = read("one/" + name + ".npy") == read("many/" + name + ".npy");
    REQUIRE((has_same_bits || (tolerance > 0 && largest_difference(got, wanted) <= tolerance)));
  }
}

}  // namespace kp::test
