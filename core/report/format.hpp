// Tables, tensors and errors, as text and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/host_tensor.hpp"

namespace kp::host {

using Json = nlohmann::ordered_json;

using Row = std::vector<std::string>;

/// Pads columns to one width. `sides` has an l or an r for each.
std::string format_table(const std::vector<Row>& rows, std::string_view sides,
                         std::string_view indent = "  ");

/// As NumPy prints an array: the middle of a large one is left out.
std::string format_tensor(const Tensor& tensor);

/// Nested lists. JSON has no NaN or infinity, so those become "nan", "inf" and "-inf".
Json tensor_to_json(const Tensor& tensor);
Json error_to_json(const Error& error);

/// The one line of a `save` to `print`.
std::string format_frame(const std::string& name, const Tensor& tensor);
std::string format_json(const Json& document);

}  // namespace kp::host
