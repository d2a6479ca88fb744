// The pass that turns the whole plan into one rank's. What the ranks do together follows from
// types alone, so that they all arrive at the same exchanges without a word.
#include "plan/inference.hpp"
#include "plan/passes.hpp"
#include "plan/sharing/shipment.hpp"
#include "plan/sharing/trips.hpp"

namespace kp::host {
namespace {

using namespace sharing;

class Distributor {
public:
  Distributor(const Plan& whole, Plan& own, const Registry& registry,
              const Distribution& distribution)
      : whole_(whole),
        own_(own),
        registry_(registry),
        distribution_(distribution),
        holdings_(whole, own, distribution) {
    for_each_action(whole.actions, [&](const Action& action) {
      for (const ValueId value : reads(action)) ++uses_[value];
    });
    for (const auto& [name, result] : whole.results) ++uses_[result.value];
  }

  void run() {
    walk(whole_.actions);
    std::set<std::string> judged;
    std::set<std::string> compared;
    for (const Expectation& expected : own_.pipeline.expectations) {
      judged.insert(expected.name.text);
      if (expected.equals) compared.insert(expected.equals->text);
      if (expected.equals || expected.file ||
          (expected.value && expected.value->is(Node::Kind::list)))
        compared.insert(expected.name.text);
    }
    for (const auto& [name, result] : whole_.results) {
      const bool has_unknown_rows = result.rows_from_loop && !is_collected_share(result.value);
      own_.results[name] = {compared.contains(name) || has_unknown_rows
                                ? holdings_.whole(result.value)
                            : judged.contains(name) ? holdings_.by_size(result.value)
                                                    : holdings_.for_output(result.value),
                            result.rows_from_loop};
    }
    own_.actions = holdings_.close();
  }

private:
  bool is_collected_share(ValueId rows) const {
    return holdings_.home_of(rows)->kind == Home::Kind::share;
  }

  std::optional<Division> division_of(Compute& step, const Region& region) const {
    std::vector<std::int32_t> large;
    for (const ValueId input : step.inputs) {
      const Home* made = region.made(input);
      const bool is_split =
          made != nullptr ? made->kind == Home::Kind::share : holdings_.is_split(input);
      large.push_back(is_split || holdings_.is_large(input) ? 1 : 0);
    }
    const auto is_large = [&](ValueId output) { return holdings_.is_large(output); };
    if (std::ranges::count(large, 1) == 0 && std::ranges::none_of(step.outputs, is_large))
      return {};
    return divide(step.task, std::move(large), own_.ranks, whole_.device, step.why_not_divided);
  }

  void walk(const Block& block) {
    std::optional<Region> region(holdings_);
    const auto finish = [&] {
      if (!region->is_empty()) write(*region);
      region.emplace(holdings_);
    };
    for (const Action& action : block) {
      if (!std::holds_alternative<Compute>(action)) finish();
      match(
          action,
          [&](Compute step) {
            const std::optional<Division> division = division_of(step, *region);
            if (division && !region->is_empty() && region->add(step, division)) return;
            const auto is_pending = [&](ValueId input) { return region->made(input) != nullptr; };
            if (division || std::ranges::any_of(step.inputs, is_pending)) finish();
            if (division && division->reach() > 0) {
              region->add(step, division);
            } else {
              write(step, division);
            }
          },
          [&](const Append& append) { write(append); },
          [&](Save save) {
            for (ValueId& value : save.values) value = holdings_.by_size(value);
            holdings_.block().emplace_back(std::move(save));
          },
          [&](const Require& require) { holdings_.block().emplace_back(require); },
          [&](const Loop& loop) { write(loop); },
          // Later passes add these.
          [](const Copy&) {}, [](const Transfer&) {}, [](const Combine&) {});
    }
    finish();
  }

  void write(const Region& region) {
    std::map<ValueId, std::size_t> inside = region.uses();
    std::vector<std::pair<ValueId, ValueId>> results;
    for (const ValueId output : region.outputs()) {
      if (uses_[output] > inside[output]) results.emplace_back(output, output);
    }
    region.write(region.needs_before({}), results,
                 [&](const Window& window, std::size_t, Bindings& bindings, Block& block) {
                   region.write_steps(window, bindings, block);
                 });
  }

  // A step that needs no row of another rank.
  void write(const Compute& step, const std::optional<Division>& division) {
    const Rows share = division ? own_.ranks.share(division->partition.rows) : Rows{};
    std::vector<ValueId> inputs;
    for (const ValueId input : step.inputs) {
      const Share kind = division ? division->partition.inputs[inputs.size()].share : Share::whole;
      ValueId own = kind == Share::rows ? holdings_.share(input) : holdings_.whole(input);
      if (kind == Share::once && own_.ranks.own > 0)
        own = add_zeros(own_, holdings_.block(), own_.values[own]);
      if (kind == Share::row_numbers && share.begin > 0) own = less(own, share.begin, step);
      inputs.push_back(own);
    }
    const std::vector<ValueId> outputs =
        write_step(holdings_, step, division, {share, share}, std::move(inputs), holdings_.block());
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      Home home = home_for(step, division, i);
      if (!outputs.empty()) home.values = {outputs[i]};
      holdings_.put(step.outputs[i], std::move(home));
    }
  }

  ValueId less(ValueId numbers, Int64 first, const Compute& user) {
    const Value model = own_.values[numbers];
    const Location& where = user.task.where;
    const Entry expression{"expr", where, Node("row - " + std::to_string(first), where)};
    Compute step{
        .task = make_task(operation_named(registry_, {"map", where}),
                          {{model.type, "row", model.type.mapped}}, {&expression, 1}, where),
        .inputs = {numbers},
        .outputs = {own_.add_value({model.type, model.type.name}, where)},
        .step_numbers = user.step_numbers};
    return std::get<Compute>(holdings_.block().emplace_back(std::move(step))).outputs[0];
  }

  void write(const Append& append) {
    const ValueId count = holdings_.whole(append.count);
    const auto add = [&](ValueId from, ValueId rows) {
      holdings_.block().emplace_back(Append{from, rows, count});
    };
    const Home* from = holdings_.home_of(append.from);
    const Home* rows = holdings_.home_of(append.rows);
    if (from != nullptr && holdings_.can_collect_parts(append, *from)) {
      holdings_.collect_parts(append, from->join);
      for (std::size_t i = 0; i < from->values.size(); ++i)
        add(from->values[i], holdings_.rows_for_part(append, i));
    } else if (rows != nullptr && rows->kind == Home::Kind::parts) {
      const ValueId whole = holdings_.whole(append.from);
      if (own_.ranks.own == 0) add(whole, holdings_.rows_for_part(append, 0));
    } else {
      const bool is_share =
          rows != nullptr ? rows->kind == Home::Kind::share : holdings_.is_split(append.from);
      const ValueId own = is_share ? holdings_.share(append.from) : holdings_.whole(append.from);
      add(own, holdings_.rows_for(append, is_share));
    }
  }

  void write(const Loop& loop) {
    const auto divider = [&](Compute& step, const Region& region) {
      return division_of(step, region);
    };
    if (write_in_trips(holdings_, loop, distribution_, divider)) return;

    Loop own = shell_of(loop, holdings_);
    for (const ValueId rows : loop.collected) holdings_.expect_rows(rows);
    const auto define = [&](ValueId value) {
      const bool is_share = holdings_.is_large(value);
      const ValueId made = holdings_.add_like(value, is_share);
      holdings_.put(value, {is_share ? Home::Kind::share : Home::Kind::whole, {made}});
      return made;
    };
    for (const Carry& carry : loop.carries)
      own.carries.push_back(
          {carry.initial ? std::optional(holdings_.carried(*carry.initial)) : std::nullopt});
    const auto is_inner = [&](ValueId value) {
      return value == loop.count || std::ranges::count(loop.carries, value, &Carry::entry) > 0;
    };
    const auto find_reads = [&](bool inner) {
      for (std::size_t i = 0; loop.condition && i < loop.condition->reads.size(); ++i) {
        const ValueId value = loop.condition->reads[i].second;
        if (is_inner(value) == inner) own.condition->reads[i].second = holdings_.whole(value);
      }
    };
    find_reads(false);

    holdings_.open(loop.is_arm());
    holdings_.put(loop.count, {Home::Kind::whole, {own.count}});
    for (std::size_t i = 0; i < own.carries.size(); ++i)
      own.carries[i].entry = define(loop.carries[i].entry);
    find_reads(true);
    walk(loop.body);
    for (std::size_t i = 0; i < own.carries.size(); ++i)
      own.carries[i].yield = holdings_.carried(loop.carries[i].yield);
    own.body = holdings_.close();

    holdings_.put(loop.count, {Home::Kind::whole, {own.count}});
    for (std::size_t i = 0; i < own.carries.size(); ++i)
      own.carries[i].result = define(loop.carries[i].result);
    holdings_.block().emplace_back(std::move(own));
  }

  const Plan& whole_;
  Plan& own_;
  const Registry& registry_;
  const Distribution& distribution_;
  Holdings holdings_;
  std::map<ValueId, std::size_t> uses_;
};

}  // namespace

void distribute(Plan& plan, const Registry& registry, const Distribution& distribution) {
  unfold_repeats(plan, distribution);
  Plan own{.pipeline = std::move(plan.pipeline),
           .device = plan.device,
           .ranks = distribution.ranks,
           .loop_count = plan.loop_count};
  Distributor(plan, own, registry, distribution).run();
  plan = std::move(own);
}

}  // namespace kp::host
