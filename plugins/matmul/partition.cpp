// Ranks share a product by its rows, its first batch axis, or the axis that it sums over.
#include <kernelpipe/partition.hpp>

namespace matmul {
namespace {

kp::Partition partition(const kp::Problem& problem, const kp::Large& large) {
  const kp::Tensor a = problem.input(0);
  const kp::Tensor b = problem.input(1);
  const kp::Tensor result = problem.output();
  const bool a_leads_with_k = a.rank() == 1 || (a.rank() == 2 && problem.boolean("transpose_a"));
  const bool b_leads_with_k = b.rank() == 1 || (b.rank() == 2 && !problem.boolean("transpose_b"));
  if (a_leads_with_k && b_leads_with_k && (large[0] || large[1])) {
    if (kp::size_of(a.dtype) == 2) throw kp::Refusal("its 16-bit parts would each be rounded");
    return {.rows = a.shape[0],
            .inputs = {{kp::Share::rows}, {kp::Share::rows}, {kp::Share::once}},
            .join = kp::Join::sum};
  }
  const int rank = std::max(a.rank(), b.rank());
  if (rank <= 2 && a_leads_with_k) throw kp::Refusal("its result's rows are columns of an input");
  kp::Partition rows = kp::by_rows(problem);
  const auto share = [&](const kp::Tensor& factor) {
    const bool leads = factor.rank() == rank && factor.shape[0] == result.shape[0];
    return leads ? kp::Share::rows : kp::Share::whole;
  };
  rows.inputs[0].share = share(a);
  rows.inputs[1].share = rank > 2 ? share(b) : kp::Share::whole;
  return rows;
}

const kp::Partitioner partitioner("matmul", partition);

}  // namespace
}  // namespace matmul
