// The state of one expansion. Each form of step has a file: steps.cpp, use.cpp and control.cpp.
#pragma once

#include <tuple>

#include "pipeline/definition.hpp"
#include "pipeline/expand/expand.hpp"
#include "pipeline/expand/tensors.hpp"
#include "pipeline/sections.hpp"

namespace kp::host {

class Expander {
public:
  /// With `may_skip`, a large use that repeats an earlier one is counted and not written out.
  Expander(Pipeline& pipeline, Inference& inference, bool may_skip)
      : pipeline_(pipeline), inference_(inference), may_skip_(may_skip) {}

  /// False if it skipped something.
  bool run(const Definition& source);

private:
  using Steps = std::vector<Step>;

  /// What the steps of one list can see.
  struct Scope {
    const Definition& source;
    const Params& params;
    Tensors& tensors;
    std::size_t depth = 0;  ///< of uses

    Extents extents() const;
    /// With params and sizes put in.
    Node resolve(const Node& node) const;
    /// Rejects a name that is no tensor, and is a param that lacks its $.
    void refuse_bare_param(const Word& name) const;
  };

  /// An input of a used pipeline, as an input of the whole.
  struct Hoisted {
    Word name{};
    LazyTypes::Id type = 0;
  };

  struct Size {
    std::size_t steps = 0;
    std::size_t nodes = 0;
  };

  /// The definition's place, the use of the pipeline that defines it, `out`'s length, and `with`.
  using UseKey = std::tuple<const SourceFile*, std::int64_t, std::int64_t,
                            std::shared_ptr<const Expansion>, std::size_t, std::string>;

  struct Precedent {
    std::vector<LazyTypes::Id> inputs{};
    std::vector<LazyTypes::Id> outputs{};
    Size size{};
  };

  // steps.cpp
  void expand_list(const Node& written, const Scope& scope, Steps& into);
  void expand_step(const Node& written, const Scope& scope, Steps& into);
  void expand_operation(const Node& map, const Scope& scope, Steps& into);
  void infer_inputs(OperationStep& step, const kp_operation& operation, const Scope& scope);
  /// Binds the targets in `to` to the sources in `from`.
  static void assign(AssignStep step, const Tensors& from, Tensors& to, Steps& into);
  LazyTypes::Id type_of(const Input& input, const Tensors& tensors);

  // control.cpp
  void expand_loop(const Node& map, const Scope& scope, Steps& into);
  void expand_for(const Node& map, const Scope& scope, Steps& into);
  void expand_if(const Node& map, const Scope& scope, Steps& into);

  // use.cpp
  void expand_use(const Node& map, const Scope& caller, Steps& into);
  Definition find_pipeline(const Word& name, const Definition& caller);
  void bind_inputs(const UseStep& use, const Scope& caller, const Scope& callee, Steps& into);
  const Hoisted& hoist(const Entry& written, std::size_t position, const Scope& callee);

  // limits.cpp
  void foresee(double steps, const Location& where) const;
  void count_step(const Location& where);
  void spend(std::size_t nodes, const Location& where);
  static UseKey key_of(const UseStep& use, const Definition& callee);
  bool skip_if_repeated(const UseStep& use, const Definition& callee, const Scope& caller);
  void remember(const UseStep& use, const Definition& callee, const Size& before,
                std::vector<LazyTypes::Id> inputs, const Scope& caller);

  Pipeline& pipeline_;
  Inference& inference_;
  bool may_skip_;
  bool has_skipped_ = false;
  std::map<UseKey, Precedent> precedents_;
  LazyTypes types_;
  std::map<std::filesystem::path, Definition> files_;
  std::map<std::pair<const SourceFile*, std::string>, const Definition*> mentions_;
  std::map<std::string, Hoisted> hoisted_;  // by all that decides their contents
  std::size_t scopes_ = 0;
  std::size_t operations_ = 0;
  Size made_;
};

}  // namespace kp::host
