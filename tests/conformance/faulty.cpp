// `scan`, a running sum, with one implementation for each way in which conformance can fail.
#include <unistd.h>

#include <csignal>
#include <kernelpipe/plugin.hpp>

namespace {

using kp::Call;
using kp::Int64;

Int64 length(const Call& call) { return call.input(0).size(); }

void scan_into(float* y, const float* x, Int64 n, double sum = 0) {
  for (Int64 i = 0; i < n; ++i) y[i] = static_cast<float>(sum += x[i]);
}

void scan(const Call& call) { scan_into(call.out<float>(), call.in<float>(0), length(call)); }

template <class Sum, Int64 dropped = -1>
void sum(const Call& call) {
  Sum total = 0;
  for (Int64 i = 0, n = length(call); i < n; ++i) total += i == dropped ? 0 : call.in<float>(0)[i];
  *call.out<float>() = static_cast<float>(total);
}

std::vector<kp::TensorType> infer_scalar(const kp::Problem&) { return {{kp::DType::float32}}; }

std::vector<kp::TensorType> infer(const kp::Problem& problem) { return {problem.input(0)}; }

const kp::Operation operations[] = {
    kp::Operation({.name = "scan", .inputs = {"x"}, .infer = infer, .samples = {{"[$n]"}}}),
    kp::Operation({.name = "sum", .inputs = {"x"}, .infer = infer_scalar, .samples = {{"[$n]"}}}),
    kp::Operation({.name = "unsampled", .inputs = {"x"}, .infer = infer}),
    kp::Operation({.name = "oracleless", .inputs = {"x"}, .infer = infer, .samples = {{"[$n]"}}}),
    kp::Operation({.name = "missampled",
                   .inputs = {"x"},
                   .infer = infer,
                   .samples = {{"[$n]", "colour: red"}}}),
};

kp::Implementation variant(const char* name, void (*launch)(const Call&), unsigned flags = 0,
                           const char* operation = "scan") {
  return kp::Implementation({.operation = operation,
                             .name = name,
                             .flags = flags,
                             .workspace = [](const kp::Problem&) { return sizeof(float); },
                             .launch = launch});
}

const kp::Implementation implementations[] = {
    variant("reference", scan, kp::repeatable | kp::in_place),
    variant("reference", scan, 0, "unsampled"),
    variant("reference", scan, 0, "missampled"),
    variant("alone", scan, 0, "oracleless"),
    variant("reference", sum<double>, 0, "sum"),
    variant("in_float", sum<float>, kp::repeatable, "sum"),
    variant("drops_a_term", sum<double, 1000>, 0, "sum"),
    variant("wrong_past_a_block",
            [](const Call& call) {
              scan(call);
              if (length(call) > 256) call.out<float>()[256] = call.in<float>(0)[256];
            }),
    variant("imprecise",
            [](const Call& call) {
              scan(call);
              float& last = call.out<float>()[length(call) - 1];
              last = kp::cast<float>(kp::Half(last));
            }),
    variant("skips_last",
            [](const Call& call) {
              scan_into(call.out<float>(), call.in<float>(0), length(call) - 1);
            }),
    variant("adds_to_output",
            [](const Call& call) {
              scan_into(call.out<float>(), call.in<float>(0), length(call), call.out<float>()[0]);
            }),
    variant("trusts_workspace",
            [](const Call& call) {
              scan_into(call.out<float>(), call.in<float>(0), length(call),
                        *call.workspace<float>());
            }),
    variant("overruns_output",
            [](const Call& call) {
              scan(call);
              call.out<float>()[length(call)] = 0;
            }),
    variant("underruns_workspace",
            [](const Call& call) {
              scan(call);
              call.workspace<float>()[-1] = 0;
            }),
    variant("changes_input",
            [](const Call& call) {
              scan(call);
              call.input(0).as<float>()[0] = 0;
            }),
    variant(
        "unrepeatable",
        [](const Call& call) {
          static unsigned calls = 0;
          scan(call);
          call.out<unsigned>()[0] ^= ++calls / 2 % 2;
        },
        kp::repeatable),
    variant(
        "not_in_place",
        [](const Call& call) {
          call.out<float>()[0] = 0;
          scan(call);
        },
        kp::in_place),
    variant("throws", [](const Call&) { throw std::runtime_error("a planted exception"); }),
    variant("crashes",
            [](const Call& call) {
              length(call) > 20 ? static_cast<void>(std::raise(SIGABRT)) : scan(call);
            }),
    variant("exits", [](const Call&) { _exit(0); }),
    variant("hangs", [](const Call&) { pause(); }),
    kp::Implementation({
        .operation = "scan",
        .name = "keeps_first_input",
        .prepare = [](const kp::Problem&) -> kp::Launcher {
          return [first = std::vector<float>()](const Call& call) mutable {
            if (first.empty()) first.assign(call.in<float>(0), call.in<float>(0) + length(call));
            scan_into(call.out<float>(), first.data(), length(call));
          };
        },
    }),
    kp::Implementation({
        .operation = "scan",
        .name = "one_bad_config",
        .configs = {"good", "bad"},
        .launch =
            [](const Call& call) {
              scan_into(call.out<float>(), call.in<float>(0), length(call),
                        call.config() == "bad" ? 1 : 0);
            },
    }),
    kp::Implementation({
        .operation = "scan",
        .name = "picky",
        .supports = [](const kp::Problem&) -> kp::Support { throw kp::Refusal("never"); },
        .launch = scan,
    }),
};

}  // namespace

KERNELPIPE_PLUGIN("faulty", "1")
