#include "bid.hpp"

#include <algorithm>

#include "../groups.hpp"

namespace expr::march {
namespace {

// `tune` compiles and times each.
constexpr std::size_t most_methods = 12;

const Marcher& marcher_for(const kp_device& device) {
  for (const Marcher& marcher : marchers()) {
    if (static_cast<int>(marcher.spec.device) == device.kind) return marcher;
  }
  throw kp::Refusal("no kernels for this device");
}

struct Ways {
  std::shared_ptr<const Chain> chain;
  std::vector<Method> methods;  ///< best first

  const Method& named(std::string_view config) const {
    const auto found = std::ranges::find(methods, config, &Method::config);
    return found != methods.end() ? *found : methods.front();
  }
};

const kp::Bidder straight_chain([](const kp::Group& offered) {
  const Group group = group_of(offered);
  if (!reads_neighbours(group)) throw kp::Refusal("it reads no neighbour");
  return bid_to_march(group, {}, offered.device()).bid;
});

const kp::LoopBidder whole_loop([](const kp::Loop& loop) {
  const Passes passes{loop.passes, loop.carried, loop.collected,
                      loop.counted ? std::optional(loop.carried) : std::nullopt};
  return bid_to_march(group_of(loop.body), passes, loop.body.device());
});

}  // namespace

kp::LoopBid bid_to_march(const Group& group, const Passes& passes, const kp_device& device) {
  const Marcher& marcher = marcher_for(device);
  const auto ways = std::make_shared<Ways>();
  ways->chain = std::make_shared<Chain>(make_chain(group, passes));
  std::vector<Method>& methods = ways->methods = marcher.methods(*ways->chain, device);
  std::ranges::stable_sort(methods, {}, &Method::seconds);
  methods.resize(std::min(methods.size(), most_methods));

  kp::Bid bid{.seconds = methods.front().seconds,
              .name = marcher.spec.name,
              .flags = marcher.spec.flags,
              .configs = std::vector<std::string>(methods.size())};
  std::ranges::transform(methods, bid.configs.begin(), &Method::config);
  bid.supports = [ways](const kp::Problem& problem) {
    return kp::Support{0, ways->named(problem.config()).overwritable_inputs};
  };
  bid.workspace = [ways](const kp::Problem& problem) {
    return workspace_bytes(*ways->chain, ways->named(problem.config()), problem);
  };
  bid.prepare = [ways](const kp::Problem& problem) {
    return prepare(ways->chain, ways->named(problem.config()), problem);
  };
  return {std::move(bid), [ways](std::string_view config) { return ways->named(config).depth; }};
}

bool reads_neighbours(const Group& group) {
  return std::ranges::any_of(group.members, [](const Member& member) {
    return std::ranges::count(member.formula.tree, Op::shift, &kp::expression::Node::op) > 0;
  });
}

}  // namespace expr::march
