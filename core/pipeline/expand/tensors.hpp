// The tensors that one use of a pipeline can name, as its steps are read in order.
#pragma once

#include <map>

#include "pipeline/expand/lazy_types.hpp"
#include "pipeline/scalars.hpp"

namespace kp::host {

class Tensors {
public:
  using Bindings = std::map<std::string, LazyTypes::Id>;

  Tensors(LazyTypes& types, std::size_t scope) : types_(types), scope_(scope) {}

  /// Marks a name as one of this scope's.
  Word& own(Word& name) const;
  bool has(const std::string& name) const { return bound_.contains(name); }
  /// For an unknown name, a type that rejects it when it is forced.
  LazyTypes::Id find(const Word& name) const;
  std::vector<LazyTypes::Id> find(const std::vector<Word>& names) const;
  void bind(const std::string& name, LazyTypes::Id type);
  Int64 extent(const Word& tensor, Int64 axis) const;
  [[noreturn]] void reject_unknown(const Word& name) const;

  /// Reads the two arms of an `if`, each from the names as they are now.
  void branch(const std::function<void()>& taken, const std::function<void()>& otherwise,
              const Location& where);

private:
  /// What `arm` binds, undone.
  Bindings try_arm(const std::function<void()>& arm);

  LazyTypes& types_;
  std::size_t scope_;
  Bindings bound_;
  std::vector<std::pair<std::string, std::optional<LazyTypes::Id>>> overwritten_;
};

}  // namespace kp::host
