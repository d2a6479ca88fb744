// Softmax, layer norm and their like: reductions along a row whose results are used along that row.
//
// A team loads its row into registers once and goes through the phases: each computes the elements,
// joins their totals across the team and finishes them for the next. The last one stores. What
// several phases compute alike, such as exp(x - top), is held from the first.
//
// A row too long for one block is shared by a cluster. One longer still takes several turns, and
// each phase loads it again, from the cache.
#include "kernels/cluster.cuh"
#include "kernels/seat.cuh"
// Defines Body.
#include "generated.cuh"

using namespace expr;
using Index = Body::Index;

constexpr int lanes = Body::lanes;
constexpr int depth = Body::depth;
constexpr int cluster = Body::cluster;
constexpr int results = Seat<Body>::results;
constexpr Index steps = Seat<Body>::steps;
constexpr Index members = Body::team * cluster;
constexpr Index turns = kp::ceil_div(steps, members* depth);
static_assert(cluster == 1 || Body::team == Body::threads);

/// One thread's share of a row: `depth` packets in each turn.
class Row {
public:
  explicit Row(const Body::Tensors& tensors) : body_{tensors} {}

  template <class... Totals>
  void run(Phases<Totals...>) {
    if constexpr (turns == 1) load(0);
    if constexpr (cluster > 1) wait_for_cluster();
    (run_phase<Totals>(), ...);
    if (seat_.valid && member_ == 0) body_.store(seat_.first_result(), finished_);
  }

private:
  Index step(Index turn, int k) const { return (turn * depth + k) * members + member_; }

  // The first test is decided when compiling, and spares the second for all but the row's end.
  bool is_in_row(Index turn, int k) const {
    return ((turns - 1) * depth + k + 1) * members <= steps || step(turn, k) < steps;
  }

  RowPosition<Body> position(Index turn, int k) const {
    return seat_.at(is_in_row(turn, k) ? step(turn, k) : 0);
  }

  void load(Index turn) {
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      loaded_[k] = {};
      if (seat_.valid && is_in_row(turn, k))
        loaded_[k] = Body::load(body_.tensors, position(turn, k));
    }
  }

  template <class Totals>
  void run_phase() {
    Totals totals[results];
#pragma unroll 1
    for (Index turn = 0; turn < turns; ++turn) {
      if constexpr (turns > 1) load(turn);
#pragma unroll
      for (int k = 0; k < depth; ++k) compute(turn, k, totals);
    }
#pragma unroll
    for (int i = 0; i < results; ++i) {
      if constexpr (Totals::any) join_team<Body::tile_width, Body::team, Body::threads>(totals[i]);
      if constexpr (Totals::any && cluster > 1) join_cluster<cluster>(totals[i]);
      finished_[i] = body_.finish(totals[i], finished_[i]);
    }
  }

  template <class Totals>
  void compute(Index turn, int k, Totals* totals) {
    constexpr int phase = turns == 1 ? Totals::phase : 0;  // which holds nothing over
    const RowPosition<Body> at = position(turn, k);
    Body::Element elements[lanes];
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      elements[lane] = body_.compute<phase>(at, loaded_[k], lane, finished_[lane % results],
                                            held_[k * lanes + lane]);
      if (is_in_row(turn, k)) totals[lane % results].take(elements[lane]);
    }
    if (Totals::is_last && seat_.valid && is_in_row(turn, k)) body_.store(at.start, elements);
  }

  const Body body_;
  const Seat<Body> seat_{Index(blockIdx.x / cluster)};
  const Index member_ = blockIdx.x % cluster * Body::team + Seat<Body>::member();
  Body::Loaded<lanes> loaded_[depth];
  Body::Held held_[depth * lanes];
  Body::Finished finished_[results] = {};
};

extern "C" __global__ void __launch_bounds__(Body::threads, Body::resident)
    rows(const Body::Tensors tensors) {
  wait_for_previous_kernel();
  Row(tensors).run(Body::AllPhases{});
}
