// Text for the terminal.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/host_tensor.hpp"

namespace kp::host {

using Json = nlohmann::ordered_json;

/// On stdout, with control characters made harmless.
void print(const std::string& text);
void print_json(const Json& document);

void print_note(const std::string& note);
void print_error(const Error& error);

/// Says which of `count` steps is being measured: on a terminal in one line, which the next output
/// erases.
void print_progress(std::size_t index, std::size_t count, const std::string& label);

/// Runs a command, and prints whatever it throws.
Exit reporting_errors(bool json, const std::function<Exit()>& command);

using Row = std::vector<std::string>;

/// Pads columns to one width. `sides` has an l or an r for each.
std::string format_table(const std::vector<Row>& rows, std::string_view sides,
                         std::string_view indent = "  ");

/// As NumPy prints an array: the middle of a large one is left out.
std::string format_tensor(const Tensor& tensor);

/// Nested lists. JSON has no NaN or infinity, so those become "nan", "inf" and "-inf".
Json tensor_to_json(const Tensor& tensor);
Json error_to_json(const Error& error);

}  // namespace kp::host
