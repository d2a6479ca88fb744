#include "plan/sharing/holdings.hpp"

#include "plan/sharing/shipment.hpp"

namespace kp::host::sharing {

bool is_large(const TensorType& type, const Distribution& distribution) {
  return type.rank() > 0 && type.shape[0] >= distribution.ranks.count && type.size() > 0 &&
         type.bytes() >= distribution.split_from;
}

Holdings::Holdings(const Plan& whole, Plan& own, const Distribution& distribution)
    : whole_(whole), own_(own), split_from_(distribution.split_from) {
  for (const PlannedInput& input : whole.inputs) {
    records_[input.value].serial = ++serials_;
    inputs_[input.value] = &input;
  }
}

Block Holdings::close() {
  Block done = std::move(block());
  scopes_.pop_back();
  return done;
}

ValueId Holdings::add_like(ValueId value, bool is_share) {
  Value made = whole_.values[value];
  made.type.mapped = false;
  if (is_share) {
    made.split = Split{made.type.shape[0]};
    made.type.shape[0] = own_.ranks.share(made.split->rows).count();
  }
  own_.values.push_back(std::move(made));
  return own_.values.size() - 1;
}

void Holdings::put(ValueId value, Home home) {
  records_[value] = {std::move(home), scopes_.size() - 1, ++serials_};
}

const Home* Holdings::home_of(ValueId value) const {
  const std::optional<Home>& home = records_.at(value).home;
  return home ? &*home : nullptr;
}

bool Holdings::is_large(ValueId value) const {
  return sharing::is_large(type_of(value), {own_.ranks, split_from_});
}

bool Holdings::is_split(ValueId value) const {
  const auto found = records_.find(value);
  if (found == records_.end() || !found->second.home) return false;
  const Home& home = *found->second.home;
  return home.kind == Home::Kind::share && own_.values[home.values[0]].split->axis == 0;
}

Holdings::Scope& Holdings::scope_of(ValueId value) {
  if (inputs_.contains(value)) return scopes_.front();
  std::size_t depth = scopes_.size() - 1;
  while (depth > records_.at(value).depth && !scopes_[depth].is_arm) --depth;
  return scopes_[depth];
}

ValueId Holdings::whole(ValueId value) {
  const Home* home = home_of(value);
  return home != nullptr && home->kind == Home::Kind::whole ? home->values[0]
                                                            : in_form(value, false);
}

ValueId Holdings::share(ValueId value) {
  return is_split(value) ? home_of(value)->values[0] : in_form(value, true);
}

ValueId Holdings::by_size(ValueId value) {
  const Home* home = home_of(value);
  const bool is_share = home != nullptr && home->kind == Home::Kind::share;
  if (is_share && type_of(value).bytes() >= split_from_) return home->values[0];
  return carried(value);
}

ValueId Holdings::for_output(ValueId value) {
  const Home* home = home_of(value);
  if (home == nullptr || home->kind != Home::Kind::parts || type_of(value).bytes() < split_from_)
    return by_size(value);
  const ValueId to = make_whole(value, block());
  std::get<Combine>(block().back()).is_for_first = true;
  return to;
}

ValueId Holdings::in_form(ValueId value, bool is_share) {
  const std::pair key(records_.at(value).serial, is_share);
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.forms.find(key); found != scope.forms.end()) return found->second;
  }
  Scope& scope = scope_of(value);
  return scope.forms[key] = inputs_.contains(value) ? load(value, is_share)
                            : is_share              ? make_share(value, scope.block)
                                                    : make_whole(value, scope.block);
}

ValueId Holdings::load(ValueId input, bool is_share) {
  PlannedInput& loaded = own_.inputs.emplace_back(*inputs_.at(input));
  loaded.value = add_like(input, is_share);
  const Operand& type = type_of(input);
  own_.values[loaded.value].type.mapped = type.mapped;
  if (is_share) loaded.first = own_.ranks.share(type.shape[0]).begin * Split{}.row_size(type);
  return loaded.value;
}

ValueId Holdings::make_whole(ValueId value, Block& block) {
  const Home& home = *home_of(value);
  if (home.kind == Home::Kind::parts) {
    const ValueId to = add_like(value, false);
    block.emplace_back(Combine{home.values, to, home.join, home.part_dtype, home.divisor});
    return to;
  }
  const Rows all{0, own_.values[home.values[0]].split->rows};
  Shipment shipment(own_);
  const ValueId to =
      shipment.add(home.values[0], [&](int) { return std::vector{Want{all, all}}; })[0];
  shipment.send(block, "gather");
  shipment.receive(block);
  return to;
}

ValueId Holdings::make_share(ValueId value, Block& block) {
  const ValueId from = whole(value);
  const Rows all{0, type_of(value).shape[0]};
  const Rows own = own_.ranks.share(all.end);
  Transfer transfer{.outputs = {add_like(value, true)}};
  add_rows(transfer, own_, own, from, all, transfer.outputs[0], own);
  return std::get<Transfer>(block.emplace_back(std::move(transfer))).outputs[0];
}

void Holdings::expect_rows(ValueId rows) { records_[rows] = {{}, scopes_.size() - 1, ++serials_}; }

bool Holdings::can_collect_parts(const Append& append, const Home& from) const {
  const Home* rows = home_of(append.rows);
  const bool is_neutral_zero = from.join == Join::one || from.join == Join::sum;
  return is_neutral_zero && from.divisor == 1 && from.part_dtype == type_of(append.rows).dtype &&
         (rows == nullptr || rows->join == from.join);
}

void Holdings::collect_parts(const Append& append, Join join) {
  std::optional<Home>& home = records_.at(append.rows).home;
  if (!home) home = Home{Home::Kind::parts, {}, join, 1, type_of(append.rows).dtype};
}

ValueId Holdings::rows_for_part(const Append& append, std::size_t part) {
  Record& record = records_.at(append.rows);
  std::vector<ValueId>& parts = record.home->values;
  while (parts.size() <= part)
    parts.push_back(add_zeros(own_, scopes_[record.depth].block, whole_.values[append.rows]));
  return parts[part];
}

ValueId Holdings::rows_for(const Append& append, bool is_share) {
  Record& record = records_.at(append.rows);
  if (record.home) return record.home->values[0];
  const ValueId rows = add_like(append.rows, false);
  if (Value& made = own_.values[rows]; is_share) {
    made.split = Split{made.type.shape[1], 1};
    made.type.shape[1] = own_.ranks.share(made.split->rows).count();
  }
  scopes_[record.depth].block.emplace_back(Transfer{.outputs = {rows}});
  record.home = Home{is_share ? Home::Kind::share : Home::Kind::whole, {rows}};
  return rows;
}

}  // namespace kp::host::sharing
