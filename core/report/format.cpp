#include "report/format.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace kp::host {
namespace {

constexpr Int64 most_shown_whole = 1000;
constexpr Int64 shown_at_each_end = 3;

// `block` counts the sub-tensors that start at `axis`, in row-major order.
std::string format_block(const Tensor& tensor, std::size_t axis, Int64 block) {
  if (axis == tensor.shape.size()) return format_element(tensor, block);
  const Int64 extent = tensor.shape[axis];
  std::vector<std::string> items;
  for (Int64 i = 0; i < extent; ++i) {
    if (tensor.size() > most_shown_whole && i == shown_at_each_end && extent > 2 * i) {
      items.emplace_back("...");
      i = extent - shown_at_each_end;
    }
    items.push_back(format_block(tensor, axis + 1, block * extent + i));
  }
  const bool innermost = axis + 1 == tensor.shape.size();
  return "[" + joined(items, innermost ? ", " : ",\n" + std::string(axis + 1, ' ')) + "]";
}

Json block_to_json(const Tensor& tensor, std::size_t axis, Int64 block) {
  if (axis < tensor.shape.size()) {
    Json items = Json::array();
    for (Int64 i = 0; i < tensor.shape[axis]; ++i) {
      items.push_back(block_to_json(tensor, axis + 1, block * tensor.shape[axis] + i));
    }
    return items;
  }
  if (tensor.dtype == DType::int64) return tensor.as<Int64>()[block];
  if (tensor.dtype == DType::int32) return tensor.as<Int32>()[block];
  const double value = value_at(tensor, block);
  if (std::isnan(value)) return "nan";
  return std::isfinite(value) ? Json(value) : Json(fmt::to_string(value));
}

}  // namespace

std::string format_table(const std::vector<Row>& rows, std::string_view sides,
                         std::string_view indent) {
  std::vector<std::size_t> widths(sides.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), character_count(row[i]));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - character_count(row[i]), ' ');
      line += (sides[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string format_tensor(const Tensor& tensor) {
  return tensor.size() == 0 ? "[]" : format_block(tensor, 0, 0);
}

Json tensor_to_json(const Tensor& tensor) { return block_to_json(tensor, 0, 0); }

Json error_to_json(const Error& error) {
  Json json{{"message", error.what()}, {"hint", error.hint()}};
  if (const Location& where = error.location(); where.file) {
    json.update({{"file", where.file->name}, {"line", where.line}, {"column", where.column}});
  }
  for (auto at = error.location().within; at; at = at->where.within) {
    json["within"].push_back({{"what", at->what},
                              {"file", at->where.file->name},
                              {"line", at->where.line},
                              {"column", at->where.column}});
  }
  return json;
}

std::string format_frame(const std::string& name, const Tensor& tensor) {
  std::string line = name + " =";
  for (const std::string& part : split(format_tensor(tensor), '\n'))
    line.append(" ").append(trimmed(part));
  return line;
}

std::string format_json(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace kp::host
