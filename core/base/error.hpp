// The one exception type of the host: a cause, a place and an exit status.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace kp::host {

enum class Exit : std::uint8_t { done = 0, check_failed = 1, bad_input = 2, machine_failed = 3 };

struct SourceFile {
  std::string name;  ///< as the user wrote it
  std::string text;  ///< UTF-8; may be empty, and then no line is shown
};

struct Expansion;

struct Location {
  std::shared_ptr<const SourceFile> file{};
  std::int64_t line = 0;  ///< from 1; 0 means the file as a whole
  std::int64_t column = 0;
  std::shared_ptr<const Expansion> within{};  ///< the innermost
};

/// A `use`, or a pass of a `for`, through which a place was reached.
struct Expansion {
  Location where{};
  std::string what{};   ///< reads on with "at" and the place
  std::string label{};  ///< for reports; may be empty
};

/// A file as a whole, or a flag, under the name that the user gave it.
Location location_named(std::string name);

class Error : public std::runtime_error {
public:
  Error(Exit exit, const std::string& cause, Location location = {}, std::string hint = {});

  Exit exit() const { return exit_; }
  const Location& location() const { return location_; }
  const std::string& hint() const { return hint_; }

  /// `file:line:column: error: cause`, the source line with a caret, the hint and the chain of
  /// uses.
  std::string report() const;

private:
  Exit exit_;
  Location location_;
  std::string hint_;
};

/// Within a handler: what was caught, as an Error. Throws it again if it is no std::exception.
Error caught_error();

/// Throws for a mistake in the usage, a pipeline or a data file.
[[noreturn]] void reject(const Location& location, const std::string& cause,
                         const std::string& hint = {});

/// Throws for a failure of the machine.
[[noreturn]] void fail(const std::string& cause, const std::string& hint = {});

/// `file:line:column`, or as much of it as is known.
std::string to_string(const Location& location);

/// The labels of the uses that lead to a place, such as "layer/norm" or "cycle*3/smooth".
std::string use_path(const Location& location);

}  // namespace kp::host
