#include "io/archive.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kp::host {

void reject_absent_member(const Source& archive, const std::vector<std::string>& names,
                          const ReadOptions& options) {
  constexpr std::size_t most_listed = 24;
  if (names.empty()) reject(archive.location(), "the archive holds no tensors");
  const std::string key = options.key.value_or(options.default_key);

  // Frameworks put the model's name before each key, or leave it off.
  const auto differs_by_prefix = [&](const std::string& name) {
    return name.ends_with('.' + key) || key.ends_with('.' + name);
  };
  const auto prefixed = std::ranges::find_if(names, differs_by_prefix);
  const std::optional<std::string> near = prefixed != names.end() ? *prefixed : nearest(key, names);

  const std::size_t listed = std::min(names.size(), most_listed);
  std::string hint = near ? fmt::format("did you mean '{}'? ", *near) : "";
  hint += "set key: to one of " + joined({names.data(), names.data() + listed});
  if (listed < names.size()) hint += fmt::format(" and {} more", names.size() - listed);
  reject(options.mention,
         fmt::format("'{}' has no member {}", to_string(archive.location()), in_quotes(key)), hint);
}

}  // namespace kp::host
