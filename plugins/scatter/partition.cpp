// Ranks share a large base, as with sources in a field; or else many updates, as in a histogram.
#include <kernelpipe/partition.hpp>

#include "updates.hpp"

namespace scatter {
namespace {

kp::Partition by_updates(const kp::Problem& problem) {
  const kp::Tensor base = problem.input(0);
  const Updates updates = updates_of(problem);
  if (kp::size_of(base.dtype) == 2) throw kp::Refusal("its 16-bit parts would each be rounded");
  int rank = 0;
  for (std::size_t i = 2; i < problem.input_count(); ++i)
    rank = std::max(rank, problem.input(i).rank());
  if (rank == 0) throw kp::Refusal("it has one update");

  kp::Partition partition{.rows = 1};
  for (std::size_t i = 2; i < problem.input_count(); ++i) {
    if (problem.input(i).rank() == rank)
      partition.rows = std::max(partition.rows, problem.input(i).shape[0]);
  }
  partition.inputs.push_back({updates.kind == Kind::add ? kp::Share::once : kp::Share::whole});
  for (std::size_t i = 1; i < problem.input_count(); ++i) {
    const kp::Tensor input = problem.input(i);
    const int full_rank = i == 1 ? rank + base.rank() - updates.index_count : rank;
    const bool leads = input.rank() == full_rank && input.shape[0] == partition.rows;
    partition.inputs.push_back({leads ? kp::Share::rows : kp::Share::whole});
  }
  partition.join = updates.kind == Kind::add   ? kp::Join::sum
                   : updates.kind == Kind::min ? kp::Join::min
                                               : kp::Join::max;
  return partition;
}

// An update for another rank's rows is beyond the slab's edge, and so it is skipped.
kp::Partition partition(const kp::Problem& problem, const kp::Large& large) {
  const std::size_t update_bytes = problem.input(1).bytes() + problem.input(2).bytes();
  if (!large[0] || update_bytes > 2 * problem.input(0).bytes()) return by_updates(problem);
  return {.rows = problem.input(0).shape[0],
          .inputs = {{kp::Share::rows}, {kp::Share::whole}, {kp::Share::row_numbers}}};
}

const kp::Partitioner partitioner("scatter", partition);

}  // namespace
}  // namespace scatter
