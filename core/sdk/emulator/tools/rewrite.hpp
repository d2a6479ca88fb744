// Turns preprocessed CUDA into C++ for the emulator, and keeps every line where it was.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>

#include "tokens.hpp"

namespace kp::emulator {

/// Its text starts with the place.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

class Rewriter {
public:
  /// With `all_is_device_code`, as for NVRTC, functions need no __device__.
  Rewriter(std::string source, bool all_is_device_code)
      : source_(std::move(source)),
        tokens_(Tokenizer::cut(source_)),
        all_is_device_code_(all_is_device_code) {
    std::vector<std::set<std::string_view>> dynamic_arrays(1);  // in each open scope
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (is(i, "{")) dynamic_arrays.emplace_back();
      if (is(i, "}") && dynamic_arrays.size() > 1) dynamic_arrays.pop_back();
      if (is(i, "<") && is(i + 1, "<") && is(i + 2, "<") && !is(i - 1, "operator"))
        rewrite_launch(i);
      if (!tokens_[i].is_word()) continue;
      if (is(i, "__shared__")) rewrite_shared(i, dynamic_arrays.back());
      if (is(i, "__global__") || is(i, "__device__") || is(i, "__host__")) rewrite_function(i);
      // The emulator knows these two by their alignment, as it does shared variables.
      if (is(i, "__constant__")) edits_[i] = "__attribute__((aligned(65536)))";
      if (is(i, "__managed__")) edits_[i] = "__attribute__((aligned(4096)))";
      if (is(i, "__noinline__") && !is(i - 1, "(") && !is(i - 1, ",") && !is(i - 1, "::"))
        edits_[i] = "";
      if (is(i, "main") && is(i - 1, "int") && is(i + 1, "(") && dynamic_arrays.size() == 1)
        edits_[i - 1] = "__attribute__((visibility(\"default\"))) int";
      if (i < device_code_end_ || all_is_device_code_) look_for_ptx(i);
    }
  }
  Rewriter(const Rewriter&) = delete;

  /// The place of the first inline PTX, if there is any.
  const std::optional<std::string>& ptx() const { return ptx_; }
  bool has_functions_for_both() const { return !for_both_.empty(); }

  /// One program serves both sides. So where a __host__ __device__ function has another body
  /// without __CUDA_ARCH__, it gets both, and picks one when it is called.
  void add_host_bodies(const Rewriter& host) {
    for (const auto& [place, body] : for_both_) {
      const auto other = host.for_both_.find(place);
      if (other == host.for_both_.end() || words_of(body) == host.words_of(other->second)) continue;
      edits_[body.first] =
          "{ if (__builtin_is_constant_evaluated() || !::kp::emulator::is_on_device()) " +
          marker(host.tokens_[other->second.first]) + host.text_of(other->second) +
          marker(tokens_[body.first]) + " else {";
      edits_[body.second] = "}}";
    }
  }

  std::string text() const {
    return tokens_.empty() ? source_ : text_of({0, tokens_.size() - 1}, true) + '\n';
  }

private:
  using Range = std::pair<std::size_t, std::size_t>;  ///< the first token and the last

  bool is(std::size_t i, std::string_view text) const {
    return i < tokens_.size() && tokens_[i] == text;
  }
  bool is_any(std::size_t i, std::string_view characters) const {
    return i < tokens_.size() && tokens_[i].text.size() == 1 &&
           characters.find(tokens_[i].text[0]) != std::string_view::npos;
  }
  std::size_t offset_of(std::size_t i) const { return tokens_[i].text.data() - source_.data(); }

  static std::string marker(const Token& token) {
    return "\n# " + std::to_string(token.line) + " " + std::string(token.file) + "\n";
  }
  std::string place_of(std::size_t i) const {
    const Token& token = tokens_[std::min(i, tokens_.size() - 1)];
    return std::string(token.file.substr(1, token.file.size() - 2)) + ":" +
           std::to_string(token.line);
  }
  [[noreturn]] void refuse(std::size_t i, const std::string& cause) const {
    throw Unsupported(place_of(i) + ": " + cause);
  }

  /// The bracket that matches one, going forward or back by `step`.
  std::size_t match(std::size_t from, int step) const {
    int depth = 0;
    for (std::size_t i = from; i < tokens_.size(); i += step) {
      depth += is_any(i, "([{") ? step : is_any(i, ")]}") ? -step : 0;
      if (depth == 0) return i;
    }
    refuse(from, "this bracket has no partner");
  }

  /// The next of some characters that lies in no bracket.
  std::size_t find(std::size_t i, std::string_view characters) const {
    for (; i < tokens_.size() && !is_any(i, characters); ++i)
      i = is_any(i, "([{") ? match(i, 1) : i;
    return i;
  }

  std::string words_of(Range range) const {
    std::string words;
    for (std::size_t i = range.first; i <= range.second; ++i) {
      const bool is_apart =
          i > range.first && offset_of(i) > offset_of(i - 1) + tokens_[i - 1].text.size();
      words.append(is_apart ? " " : "").append(tokens_[i].text);
    }
    return words;
  }

  std::string text_of(Range range, bool from_the_top = false) const {
    std::string text;
    std::size_t done = from_the_top ? 0 : offset_of(range.first);
    for (auto edit = edits_.lower_bound(range.first);
         edit != edits_.end() && edit->first <= range.second; ++edit) {
      text.append(source_, done, offset_of(edit->first) - done).append(edit->second);
      done = offset_of(edit->first) + tokens_[edit->first].text.size();
    }
    return text.append(source_, done,
                       offset_of(range.second) + tokens_[range.second].text.size() - done);
  }

  bool is_name(std::size_t i) const {
    static const std::set<std::string_view> before_a_statement{
        "if", "else", "for", "while", "do", "return", "constexpr", "switch"};
    return i < tokens_.size() && tokens_[i].is_word() &&
           !before_a_statement.contains(tokens_[i].text);
  }

  // Back over such as `kernels::table[i]`, `sum<float, (n > 4)>` or `(*kernel)`.
  std::size_t start_of_kernel(std::size_t end) const {
    std::size_t i = end;
    if (is(i, ">")) {
      for (int depth = 1; depth > 0 && i > 0;) {
        --i;
        if (is_any(i, ")]")) i = match(i, -1);
        depth += is(i, ">") ? 1 : is(i, "<") ? -1 : 0;
      }
      return start_of_kernel(i - 1);
    }
    if (is_any(i, ")]")) {
      i = match(i, -1);
      return is_name(i - 1) || is_any(i - 1, "]>") || is(i, "[") ? start_of_kernel(i - 1) : i;
    }
    if (!is_name(i)) refuse(end + 1, "no kernel comes before this <<<");
    if (is(i - 1, "template")) --i;
    if (is(i - 1, "::") && !is_name(i - 2) && !is(i - 2, ">")) return i - 1;
    return is(i - 1, "::") || is(i - 1, ".") || is(i - 1, "->") ? start_of_kernel(i - 2) : i;
  }

  // See chevrons.hpp.
  void rewrite_launch(std::size_t open) {
    std::size_t close = find(open + 3, ">;");
    while (is(close, ">") && !(is(close + 1, ">") && is(close + 2, ">") && is(close + 3, "(")))
      close = find(close + 1, ">;");
    if (!is(close, ">")) refuse(open, "this <<< has no >>> and arguments");
    const std::size_t start = start_of_kernel(open - 1);
    const std::string kernel = words_of({start, open - 1});
    const std::string pointer = "::kp::emulator::pointer_to(kp_later, " + kernel + ")";
    edits_[start] =
        "::kp::emulator::chevrons([&](auto&... kp_arguments) { " + std::string(tokens_[start].text);
    // gcc 14 crashes where a lambda's return type names a captured variable, as in `k<size.value>`.
    const std::string finder =
        kernel.find('.', kernel.find('<')) != std::string::npos
            ? "nullptr"
            : "[&](auto kp_later) -> decltype(" + pointer + ") { return " + pointer + "; }";
    edits_[open] = "(kp_arguments...); }, " + finder + ", R\"kp(" + kernel + ")kp\", ";
    edits_[close] = ")";
    edits_[open + 1] = edits_[open + 2] = edits_[close + 1] = edits_[close + 2] = "";
    // Through a template, NULL would arrive as a number.
    for (std::size_t i = close + 3, end = match(i, 1); i < end; ++i) {
      if (is(i, "__null")) edits_[i] = "nullptr";
    }
  }

  // `extern __shared__ float tile[];` becomes `static float (&tile)[] = ...;`
  void rewrite_shared(std::size_t at, std::set<std::string_view>& declared) {
    std::size_t first = at;
    while (first > 0 && !is_any(first - 1, ";{}:")) --first;
    const std::size_t end = find(at, ";");
    std::size_t storage = first;
    while (storage < end && !is(storage, "extern")) ++storage;
    edits_[at] = storage < end ? "" : "thread_local __attribute__((aligned(65536)))";
    if (storage == end) return;
    edits_[storage] = "static";
    for (std::size_t bracket = find(at, "[;"); bracket < end;
         bracket = find(find(bracket, ",;"), "[;")) {
      const std::string_view name = tokens_[bracket - 1].text;
      const std::string alias =
          declared.insert(name).second ? std::string(name) : "kp_again_" + std::to_string(bracket);
      const std::size_t after = find(bracket, ",;");
      edits_[bracket - 1] = "(&" + alias + ")";
      edits_[after] = " = reinterpret_cast<decltype(" + alias +
                      ")>(::kp::emulator::dynamic_memory[::kp::emulator::dynamic_margin])" +
                      std::string(tokens_[after].text);
    }
    if (!edits_.contains(end)) refuse(at, "an `extern __shared__` variable must be an array");
  }

  void rewrite_function(std::size_t at) {
    edits_[at] = "";
    std::size_t open = find(at, "{;");
    // Past a constructor's initialisers in braces.
    while (is(open, "{") && (is_name(open - 1) || is(open - 1, ">")) &&
           is_any(match(open, 1) + 1, ",{"))
      open = find(match(open, 1) + 1, "{;");
    if (!is(open, "{")) return;
    const Range body{open, match(open, 1)};
    if (!is(at, "__host__")) device_code_end_ = std::max(device_code_end_, body.second);
    const bool is_the_other = last_body_ == open && !is(at, "__global__");
    if (is_the_other && !tokens_[at].file.ends_with("kernelpipe/scalar.hpp\"")) {
      int count = 0;  // a macro can make several on one line
      while (!for_both_.try_emplace({place_of(at), count}, body).second) ++count;
    }
    last_body_ = open;
  }

  // An empty statement only holds back the optimiser, on any processor.
  void look_for_ptx(std::size_t at) {
    if (ptx_ || !(is(at, "asm") || is(at, "__asm__") || is(at, "__asm"))) return;
    std::size_t open = at;
    while (open < tokens_.size() && !is(open, "(")) ++open;
    if (!is(open + 1, "\"\"") && !tokens_[at].is_in_system_header) ptx_ = place_of(at);
  }

  std::string source_;
  std::vector<Token> tokens_;
  bool all_is_device_code_;
  std::map<std::size_t, std::string> edits_;  // what replaces each token
  std::map<std::pair<std::string, int>, Range> for_both_;
  std::size_t last_body_ = 0;
  std::size_t device_code_end_ = 0;
  std::optional<std::string> ptx_;
};

/// `preprocess(true)` gives the source with __CUDA_ARCH__ defined, and `preprocess(false)` without.
inline std::string rewrite(const std::function<std::string(bool)>& preprocess,
                           const std::function<void(const std::string&)>& note,
                           bool all_is_device_code = false) {
  Rewriter device(preprocess(true), all_is_device_code);
  if (!device.ptx() && !device.has_functions_for_both()) return device.text();
  const Rewriter host(preprocess(false), all_is_device_code);
  if (host.ptx()) throw Unsupported(*host.ptx() + ": the emulator does not support inline PTX");
  if (device.ptx()) {
    note(*device.ptx() +
         ": the emulator cannot run inline PTX, so it checks this file without __CUDA_ARCH__");
    return host.text();
  }
  device.add_host_bodies(host);
  return device.text();
}

}  // namespace kp::emulator
