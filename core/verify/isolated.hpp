// Many small pieces of work in few child processes, where a crash costs only the piece that ran.
#pragma once

#include "base/process.hpp"

namespace kp::host {

using Fields = std::vector<std::string>;

/// Tells the parent where a piece stands. The last word counts.
using Tell = std::function<void(const Fields&)>;

/// Runs in a child. Returns false if the process is no longer fit for more, as after a GPU fault.
using Piece = std::function<bool(std::size_t index, const Tell&)>;

struct PieceResult {
  Fields told{};
  std::string accident{};  ///< how the child ended during this piece, and its last output; or empty
  bool hung = false;
};

/// The indices of a lane run in order, and lanes side by side. A lane that ends early goes on in a
/// new child, which sees whatever `on_done` has changed by then.
void run_isolated(std::vector<std::vector<std::size_t>> lanes, std::chrono::seconds silence,
                  const Piece& piece,
                  const std::function<void(std::size_t index, const PieceResult&)>& on_done);

/// Why no GPU can be used, or empty if one can. Asks in a child, so that this process can still
/// fork.
std::string why_children_have_no_gpu(int ordinal);

}  // namespace kp::host
