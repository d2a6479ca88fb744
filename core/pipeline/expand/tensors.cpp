#include "pipeline/expand/tensors.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kp::host {

Word& Tensors::own(Word& name) const {
  name.scope = scope_;
  return name;
}

LazyTypes::Id Tensors::find(const Word& name) const {
  if (const auto found = bound_.find(name.text); found != bound_.end()) return found->second;
  return types_.add({}, [name](const auto&) -> TensorType {
    reject(name.where, "no input or earlier step defines " + in_quotes(name.text));
  });
}

std::vector<LazyTypes::Id> Tensors::find(const std::vector<Word>& names) const {
  std::vector<LazyTypes::Id> types;
  types.reserve(names.size());
  for (const Word& name : names) types.push_back(find(name));
  return types;
}

void Tensors::bind(const std::string& name, LazyTypes::Id type) {
  const auto [entry, fresh] = bound_.try_emplace(name);
  overwritten_.emplace_back(name, fresh ? std::nullopt : std::optional(entry->second));
  entry->second = type;
}

Int64 Tensors::extent(const Word& tensor, Int64 axis) const {
  if (!has(tensor.text)) reject_unknown(tensor);
  const TensorType type = types_.force(find(tensor));
  const Int64 rank = std::ssize(type.shape);
  if (axis >= -rank && axis < rank) return type.shape[axis < 0 ? axis + rank : axis];
  reject(tensor.where,
         fmt::format("{} is {}, so it has no axis {}", tensor.text, to_string(type), axis),
         "axes count from 0, or back from -1");
}

void Tensors::reject_unknown(const Word& name) const {
  std::vector<std::string> names;
  names.reserve(bound_.size());
  for (const auto& [known, type] : bound_) names.push_back(known);
  reject(name.where, "no input or earlier step defines " + in_quotes(name.text),
         suggestion(name.text, names));
}

Tensors::Bindings Tensors::try_arm(const std::function<void()>& arm) {
  const std::size_t start = overwritten_.size();
  arm();
  Bindings made;
  for (; overwritten_.size() > start; overwritten_.pop_back()) {
    const auto& [name, old] = overwritten_.back();
    made.emplace(name, bound_.at(name));
    if (old) {
      bound_[name] = *old;
    } else {
      bound_.erase(name);
    }
  }
  return made;
}

void Tensors::branch(const std::function<void()>& taken, const std::function<void()>& otherwise,
                     const Location& where) {
  std::map<std::string, std::vector<LazyTypes::Id>> paths;
  for (const auto* arm : {&taken, &otherwise}) {
    for (const auto& [name, type] : try_arm(*arm)) paths[name].push_back(type);
  }
  for (auto& [name, ends] : paths) {
    if (ends.size() == 1 && has(name)) ends.push_back(bound_.at(name));
    bind(name, types_.add(std::move(ends), [where, text = name](const auto& types) {
      if (types.front() == types.back()) return types.front();
      reject(where, fmt::format("{} is {} on one path of this `if` and {} on the other", text,
                                to_string(types.front()), to_string(types.back())));
    }));
  }
}

}  // namespace kp::host
