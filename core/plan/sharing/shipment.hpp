// The transfers that bring rows of split tensors to the ranks that want them.
#pragma once

#include "plan/plan.hpp"

namespace kp::host::sharing {

/// Rows beyond the ends count modulo the tensor's.
struct Want {
  Rows held;
  Rows needed;  ///< the other rows that are held get zeros
};

/// Every rank must add the same tensors in the same order.
class Shipment {
public:
  explicit Shipment(Plan& plan) : plan_(plan) {}

  /// `wants` answers for any rank. Gives a new value for each of this rank's wants.
  std::vector<ValueId> add(ValueId share, const std::function<std::vector<Want>(int rank)>& wants);
  void send(Block& block, const std::string& verb);
  /// Sends edges.
  void exchange(Block& block);
  void receive(Block& block, std::string label = {});

private:
  void take(ValueId share, const Want& want, ValueId to);
  void give(ValueId share, const Rows& needed, int rank);

  Plan& plan_;
  Transfer send_{.phase = Transfer::Phase::send};
  Transfer receive_{.phase = Transfer::Phase::receive};
  std::size_t buffer_bytes_ = 0;
  std::map<std::tuple<ValueId, std::size_t, std::size_t>, std::size_t> packed_;  // and where
};

/// Copies `rows` between two values that hold the rows `of_from` and `of_to` of one tensor.
void add_rows(Transfer& transfer, const Plan& plan, Rows rows, ValueId from, Rows of_from,
              ValueId to, Rows of_to);

/// A new value, filled with zeros at the end of the block.
ValueId add_zeros(Plan& plan, Block& block, Value model);

}  // namespace kp::host::sharing
