// A recursive-descent parser with Python's precedence, one function a level.
#pragma once

#include <initializer_list>
#include <kernelpipe/expression/lexer.hpp>
#include <optional>
#include <utility>

namespace kp::expression {
namespace detail {

class Parser {
public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Tree run() && {
    disjunction();
    if (peek().kind != Token::Kind::end) fail("unexpected '" + std::string(peek().text) + "'");
    return std::move(tree_);
  }

private:
  using Id = std::size_t;
  using Level = Id (Parser::*)();
  using Operators = std::initializer_list<std::pair<std::string_view, Op>>;

  const Token& peek() const { return tokens_[next_]; }
  [[noreturn]] void fail(const std::string& cause) const {
    throw SyntaxError(cause, peek().offset);
  }

  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    ++next_;
    return true;
  }

  std::optional<Op> accept_any(Operators operators) {
    for (const auto& [text, op] : operators) {
      if (accept(text)) return op;
    }
    return std::nullopt;
  }

  Id add(Node node) {
    tree_.push_back(std::move(node));
    return tree_.size() - 1;
  }

  Id add(Op op, std::vector<Id> arguments) {
    const std::size_t offset = tree_[arguments.front()].offset;
    return add({.op = op, .arguments = std::move(arguments), .offset = offset});
  }

  // All recursion passes through here, which bounds the stack.
  Id nested(Level level) {
    if (++depth_ > max_nesting) fail("nesting deeper than 64");
    const Id id = (this->*level)();
    --depth_;
    return id;
  }

  Id left_to_right(Level operand, Operators operators) {
    Id left = (this->*operand)();
    while (const auto op = accept_any(operators)) left = add(*op, {left, (this->*operand)()});
    return left;
  }

  Id disjunction() { return left_to_right(&Parser::conjunction, {{"or", Op::logical_or}}); }
  Id conjunction() { return left_to_right(&Parser::negation, {{"and", Op::logical_and}}); }
  Id negation() {
    return accept("not") ? add(Op::logical_not, {nested(&Parser::negation)}) : comparison();
  }

  Id comparison() {
    const Operators operators{{"<", Op::less},    {"<=", Op::less_equal},
                              {">", Op::greater}, {">=", Op::greater_equal},
                              {"==", Op::equal},  {"!=", Op::not_equal}};
    const Id left = sum();
    const auto op = accept_any(operators);
    if (!op) return left;
    const Id result = add(*op, {left, sum()});
    if (accept_any(operators)) fail("comparisons do not chain; write a < b and b < c");
    return result;
  }

  Id sum() { return left_to_right(&Parser::product, {{"+", Op::add}, {"-", Op::subtract}}); }
  Id product() {
    return left_to_right(
        &Parser::signed_power,
        {{"*", Op::multiply}, {"/", Op::divide}, {"//", Op::floor_divide}, {"%", Op::modulo}});
  }

  Id signed_power() {
    if (accept("-")) return add(Op::negate, {nested(&Parser::signed_power)});
    if (accept("+")) return nested(&Parser::signed_power);
    const Id base = atom();
    if (!accept("**") && !accept("^")) return base;
    return add(Op::power, {base, nested(&Parser::signed_power)});
  }

  Id atom() {
    const Token token = peek();
    if (accept("(")) {
      const Id inner = nested(&Parser::disjunction);
      close();
      return inner;
    }
    if (token.kind == Token::Kind::end) fail("the expression ends where a value should be");
    if (token.kind == Token::Kind::symbol || token.text == "and" || token.text == "or") {
      fail("expected a value before '" + std::string(token.text) + "'");
    }
    ++next_;
    if (token.kind == Token::Kind::number) return add(read_number(token));
    if (accept("(")) return call(token);
    return add({.op = Op::name, .name = std::string(token.text), .offset = token.offset});
  }

  void close() {
    if (!accept(")")) fail("expected ')'");
  }

  Id call(const Token& name) {
    const auto* function = std::ranges::find(functions, name.text, &Function::name);
    if (function == functions.end()) {
      std::string cause = "unknown function '" + std::string(name.text) + "'; there are:";
      for (const Function& known : functions) cause.append(" ").append(known.name);
      throw SyntaxError(cause, name.offset);
    }
    const bool pairwise = function->max_arguments == max_tokens;
    std::vector<Id> arguments;
    do {
      if (pairwise && arguments.size() == 2) arguments = {add(function->op, arguments)};
      arguments.push_back(nested(&Parser::disjunction));
    } while (accept(","));
    close();
    if (arguments.size() < function->min_arguments || arguments.size() > function->max_arguments) {
      const bool few = arguments.size() < function->min_arguments;
      throw SyntaxError(
          std::string(name.text) + " takes at " + (few ? "least " : "most ") +
              std::to_string(few ? function->min_arguments : function->max_arguments) +
              " argument(s), not " + std::to_string(arguments.size()),
          name.offset);
    }
    if (name.text == "clip") arguments = {add(Op::max, {arguments[0], arguments[1]}), arguments[2]};
    return add({.op = function->op, .arguments = std::move(arguments), .offset = name.offset});
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  Tree tree_;
};

}  // namespace detail

/// Throws SyntaxError. Names are not looked up: that is the caller's part.
inline Tree parse(std::string_view text) { return detail::Parser(text).run(); }

}  // namespace kp::expression
