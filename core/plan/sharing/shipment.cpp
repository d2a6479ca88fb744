#include "plan/sharing/shipment.hpp"

#include "base/text.hpp"

namespace kp::host::sharing {
namespace {

/// A tensor as sheets of rows.
struct Sheets {
  Sheets(const TensorType& type, const Split& split)
      : count(split.sheets(type)), row_bytes(split.row_size(type) * size_of(type.dtype)) {}

  std::size_t offset(Int64 sheet, Int64 row, const Rows& held) const {
    return (sheet * held.count() + row - held.begin) * row_bytes;
  }

  Int64 count;
  std::size_t row_bytes;
};

// Each stretch of `needed` that stands for rows of `owned`, and how far it lies from those.
template <class Visitor>
void for_each_image(const Rows& needed, const Rows& owned, Int64 period, const Visitor& visitor) {
  for (Int64 shift = (needed.begin / period - 1) * period; shift < needed.end; shift += period) {
    const Rows rows = needed.within({owned.begin + shift, owned.end + shift});
    if (rows.count() > 0) visitor(rows, shift);
  }
}

}  // namespace

std::vector<ValueId> Shipment::add(ValueId share,
                                   const std::function<std::vector<Want>(int)>& wants) {
  const Value model = plan_.values[share];
  send_.inputs.push_back(share);
  std::vector<ValueId> made;
  for (const Want& want : wants(plan_.ranks.own)) {
    const Operand type{model.split->with_rows(model.type, want.held.count()), model.type.name};
    take(share, want, made.emplace_back(plan_.add_value(type, model.where)));
  }
  for (int rank = 0; rank < plan_.ranks.count; ++rank) {
    if (rank == plan_.ranks.own) continue;
    for (const Want& want : wants(rank)) give(share, want.needed, rank);
  }
  return made;
}

void Shipment::take(ValueId share, const Want& want, ValueId to) {
  const Split split = *plan_.values[share].split;
  const Sheets sheets(plan_.values[share].type, split);
  send_.outputs.push_back(to);
  receive_.inputs.push_back(to);
  for (Int64 sheet = 0; sheet < sheets.count; ++sheet) {
    for (const Rows gap :
         {Rows{want.held.begin, want.needed.begin}, Rows{want.needed.end, want.held.end}}) {
      if (gap.count() > 0)
        send_.pieces.push_back(
            {{}, {to, sheets.offset(sheet, gap.begin, want.held)}, gap.count() * sheets.row_bytes});
    }
  }
  for (int owner = 0; owner < plan_.ranks.count; ++owner) {
    const Rows owned = plan_.ranks.share(split.rows, owner);
    for_each_image(want.needed, owned, split.rows, [&](const Rows& rows, Int64 shift) {
      const std::size_t bytes = rows.count() * sheets.row_bytes;
      for (Int64 sheet = 0; sheet < sheets.count && bytes > 0; ++sheet) {
        const Transfer::Spot target{to, sheets.offset(sheet, rows.begin, want.held)};
        if (owner == plan_.ranks.own) {
          send_.pieces.push_back(
              {Transfer::Spot{share, sheets.offset(sheet, rows.begin - shift, owned)}, target,
               bytes});
          continue;
        }
        send_.messages.push_back({owner, false, buffer_bytes_, bytes});
        receive_.pieces.push_back({Transfer::Spot{{}, buffer_bytes_}, target, bytes});
        buffer_bytes_ += bytes;
      }
    });
  }
}

void Shipment::give(ValueId share, const Rows& needed, int rank) {
  const Split split = *plan_.values[share].split;
  const Sheets sheets(plan_.values[share].type, split);
  const Rows owned = plan_.ranks.share(split.rows);
  for_each_image(needed, owned, split.rows, [&](const Rows& rows, Int64 shift) {
    const std::size_t bytes = rows.count() * sheets.row_bytes;
    for (Int64 sheet = 0; sheet < sheets.count && bytes > 0; ++sheet) {
      const std::size_t offset = sheets.offset(sheet, rows.begin - shift, owned);
      const auto [packed, is_new] = packed_.try_emplace({share, offset, bytes}, buffer_bytes_);
      if (is_new) {
        send_.pieces.push_back({Transfer::Spot{share, offset}, {{}, buffer_bytes_}, bytes});
        buffer_bytes_ += bytes;
      }
      send_.messages.push_back({rank, true, packed->second, bytes});
    }
  });
}

void Shipment::send(Block& block, const std::string& verb) {
  if (send_.inputs.empty()) return;
  std::vector<std::string> names;
  names.reserve(send_.inputs.size());
  for (const ValueId value : send_.inputs) names.push_back(plan_.values[value].type.name);
  if (!send_.messages.empty()) send_.label = verb + " " + joined(names);
  block.emplace_back(send_);
}

void Shipment::exchange(Block& block) {
  send_.is_exchange = true;
  send(block, "exchange");
}

void Shipment::receive(Block& block, std::string label) {
  receive_.label = std::move(label);
  if (!send_.inputs.empty()) block.emplace_back(receive_);
}

void add_rows(Transfer& transfer, const Plan& plan, Rows rows, ValueId from, Rows of_from,
              ValueId to, Rows of_to) {
  const Sheets sheets(plan.values[from].type, {});
  transfer.inputs.push_back(from);
  transfer.pieces.push_back({Transfer::Spot{from, sheets.offset(0, rows.begin, of_from)},
                             {to, sheets.offset(0, rows.begin, of_to)},
                             rows.count() * sheets.row_bytes});
}

ValueId add_zeros(Plan& plan, Block& block, Value model) {
  const ValueId value = plan.values.size();
  model.type.mapped = false;
  block.emplace_back(
      Transfer{.outputs = {value}, .pieces = {{{}, {value, 0}, model.type.bytes()}}});
  plan.values.push_back(std::move(model));
  return value;
}

}  // namespace kp::host::sharing
