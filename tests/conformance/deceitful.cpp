// Operations that double their input, with faults that one checked launch does not show.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <kernelpipe/fusion.hpp>
#include <kernelpipe/plugin.hpp>

namespace {

using kp::Call;
using kp::Launcher;
using kp::Problem;

void double_from(const float* x, const Call& call) {
  for (kp::Int64 i = 0, n = call.output().size(); i < n; ++i) call.out<float>()[i] = 2 * x[i];
}

void twice(const Call& call) { double_from(call.in<float>(0), call); }

struct Doubling {
  explicit Doubling(kp::OperationSpec spec) {
    spec.inputs = {"x"};
    spec.infer = [](const Problem& problem) {
      return std::vector<kp::TensorType>{problem.input(0)};
    };
    if (spec.samples.empty()) spec.samples = {{"[$m, $n]"}};
    const kp::Operation operation(spec);
    const kp::Implementation reference(
        {.operation = spec.name, .name = "reference", .launch = twice});
  }
};

const Doubling operations[] = {
    Doubling({.name = "cached"}),
    Doubling({.name = "stalling"}),
    Doubling({.name = "misdescribed"}),
    Doubling({.name = "described"}),
    Doubling({.name = "tiled"}),
    Doubling({.name = "lax", .tolerance = [](const Problem&) { return 1e6; }}),
    Doubling({.name = "costly", .cost = [](const Problem&) { return kp::Cost{1e15, 0}; }}),
    Doubling({.name = "exclusive", .samples = {{"[$n]"}, {"[$m, $n]"}, {"[$n, 2]"}, {"[2, $n]"}}}),
};

template <kp::Int64 tile>
kp::Support whole_tiles(const Problem& problem) {
  const kp::Shape shape = problem.input(0).shape;
  if (shape[0] % tile != 0 || shape[1] % tile != 0 || shape[0] * shape[1] == 0)
    throw kp::Refusal("not whole tiles");
  return {};
}

// Takes a lock for the life of the process, as a context does in exclusive-process mode.
kp::Support be_alone(const Problem&) {
  static const bool is_alone =
      flock(open("gpu.lock", O_CREAT | O_RDWR, 0600), LOCK_EX | LOCK_NB) == 0;
  if (!is_alone) throw std::runtime_error("another process has the GPU");
  usleep(5000);
  throw kp::Refusal("it was alone");
}

const kp::Implementation implementations[] = {
    kp::Implementation({.operation = "cached",
                        .name = "once",
                        .prepare = [](const Problem&) -> Launcher {
                          return [done = false](const Call& call) mutable {
                            if (!std::exchange(done, true)) twice(call);
                          };
                        }}),
    kp::Implementation({.operation = "cached",
                        .name = "keeps_pointer",
                        .prepare = [](const Problem&) -> Launcher {
                          return
                              [x = static_cast<const float*>(nullptr)](const Call& call) mutable {
                                double_from(x = x != nullptr ? x : call.in<float>(0), call);
                              };
                        }}),
    kp::Implementation({.operation = "stalling",
                        .name = "hangs_later",
                        .prepare = [](const Problem&) -> Launcher {
                          return [calls = 0](const Call& call) mutable {
                            if (++calls > 20) pause();
                            twice(call);
                          };
                        }}),
    kp::Implementation({.operation = "stalling",
                        .name = "crashes",
                        .launch = [](const Call&) { std::raise(SIGSEGV); }}),
    kp::Implementation({.operation = "stalling", .name = "cpu", .priority = 1, .launch = twice}),
    kp::Implementation(
        {.operation = "lax",
         .name = "zeros",
         .launch =
             [](const Call& call) { std::fill_n(call.out<float>(), call.output().size(), 0.0F); }}),
    kp::Implementation(
        {.operation = "tiled", .name = "by_256", .supports = whole_tiles<256>, .launch = twice}),
    kp::Implementation({.operation = "tiled",
                        .name = "square_only",
                        .supports = whole_tiles<64>,
                        .launch =
                            [](const Call& call) {
                              twice(call);
                              const kp::Shape shape = call.output().shape;
                              if (shape[0] != shape[1]) call.out<float>()[0] += 1;
                            }}),
    kp::Implementation({.operation = "exclusive",
                        .name = "gpu",
                        .device = kp::DeviceKind::cuda,
                        .supports = be_alone,
                        .launch = twice}),
};

const kp::Fusable right("described", [](const Problem&) -> kp::Description {
  return {.expression = "x + x", .names = {"x"}};
});
const kp::Fusable wrong("misdescribed", [](const Problem&) -> kp::Description {
  return {.expression = "2.001 * x", .names = {"x"}};
});

}  // namespace

KERNELPIPE_PLUGIN("deceitful", "1")
