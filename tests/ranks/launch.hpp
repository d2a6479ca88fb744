// Runs of p.yaml under a real mpirun.
#pragma once

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {

bool has_mpi();

#define REQUIRE_MPI() \
  if (!kp::test::has_mpi()) SKIP("it was built without MPI")

struct Job : Scratch {
  explicit Job(const std::string& yaml, std::string device_name = "cpu");

  /// Up to the program's name.
  static std::string mpirun(int ranks);
  /// It splits every tensor that has a row for each rank, however small.
  std::string command(int ranks, const std::string& flags = "") const;
  Finished on_ranks(int ranks, const std::string& flags = "") const {
    return shell(command(ranks, flags));
  }
  HostTensor load(const std::string& name, const std::string& key = "") const;

  /// Each output against that of a plain run, to the bit or else within `tolerance`.
  void require_same_results(int ranks, const std::string& flags = "", double tolerance = 0) const;

  std::string device;
  std::string environment;  ///< of the ranks, as a shell sets it
};

}  // namespace kp::test
