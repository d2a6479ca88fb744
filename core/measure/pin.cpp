// Writes a tuner's choices back into a pipeline's YAML.
#include <algorithm>

#include "measure/tuner.hpp"
#include "pipeline/params.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

Node with_entry(const Node& map, const std::string& key, const Node& value) {
  std::vector entries(map.entries().begin(), map.entries().end());
  const auto old = std::ranges::find(entries, key, &Entry::key);
  (old != entries.end() ? *old : entries.emplace_back(Entry{key, {}, {}})).value = value;
  return {std::move(entries), map.where};
}

// Text that goes back into a pipeline must not be read as a param.
Node literal(const std::string& text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '$' ? 2 : 1, c);
  return {escaped, {}};
}

// Numbers operation steps as the reader does.
Node pin_steps(const Node& list, const std::map<std::size_t, Offer>& choices, std::size_t& number) {
  if (!list.is(Node::Kind::list))
    reject(list.where, "--pin cannot rewrite steps that come from a param");
  std::vector<Node> steps;
  for (Node step : list.items()) {
    if (!step.is(Node::Kind::map))
      reject(step.where, "--pin cannot rewrite a step that comes from a param");
    if (const Node* body = find(step, "steps")) {
      step = with_entry(step, "steps", pin_steps(*body, choices, number));
    } else if (find(step, "op") != nullptr) {
      if (const auto choice = choices.find(number++); choice != choices.end()) {
        const Offer& offer = choice->second;
        step = with_entry(step, "impl", literal(offer.implementation->name));
        if (!offer.config.empty()) step = with_entry(step, "config", literal(offer.config));
      }
    }
    steps.push_back(std::move(step));
  }
  return {std::move(steps), list.where};
}

// `form` is a path, or a mapping with one under `file`.
Node with_path(const Node& form, const FileSource& file, const fs::path& new_folder) {
  const fs::path from_here = fs::proximate(file.path, fs::absolute(new_folder / "."));
  const Node* written = form.is(Node::Kind::map) ? find(form, "file") : &form;
  if (written != nullptr && (written->text == from_here || fs::path(written->text).is_absolute()))
    return form;
  return form.is(Node::Kind::map) ? with_entry(form, "file", literal(from_here))
                                  : Node(std::vector{Entry{"file", {}, literal(from_here)}}, {});
}

Node with_paths(Node document, const Pipeline& pipeline, const fs::path& new_folder) {
  const auto update = [&](const char* section, const std::string& name, const auto& change) {
    const Node* map = find(document, section);
    const Node* form = map != nullptr ? find(*map, name) : nullptr;
    if (form != nullptr)
      document = with_entry(document, section, with_entry(*map, name, change(*form)));
  };
  for (const Input& input : pipeline.inputs) {
    const auto* file = std::get_if<FileSource>(&input.source);
    if (file == nullptr) continue;
    update("inputs", input.name.text, [&](const Node& form) {
      // --input may have put a file in the place of generated data.
      std::vector<Entry> kept;
      std::ranges::copy_if(form.entries(), std::back_inserter(kept), [&](const Entry& entry) {
        const bool says_how =
            entry.key == "columns" || entry.key == "skip_rows" || entry.key == "header";
        return entry.key == "dtype" || entry.key == "memory" || (entry.key == "key" && file->key) ||
               (says_how && file->table.says_anything());
      });
      const bool replaced = file->where.line == 0;
      return with_path(replaced ? Node(kept, {}) : form, *file, new_folder);
    });
  }
  std::map<std::string, std::size_t> seen;
  for (const Expectation& expected : pipeline.expectations) {
    const std::size_t position = seen[expected.name.text]++;
    if (!expected.file) continue;
    update("expect", expected.name.text, [&](const Node& forms) {
      std::vector items(forms.one_or_many().begin(), forms.one_or_many().end());
      items.at(position) = with_path(items.at(position), *expected.file, new_folder);
      return forms.is(Node::Kind::list) ? Node(items, {}) : items[0];
    });
  }
  return document;
}

}  // namespace

Node pin_choices(const Node& document, const Pipeline& pipeline,
                 const std::vector<TunedStep>& steps, const std::vector<std::string>& settings,
                 const fs::path& new_folder) {
  std::map<std::size_t, Offer> choices;
  for (const TunedStep& step : steps) {
    if (step.winner && !step.is_fused && !step.is_named)
      choices[step.step_numbers.front()] = *step.winner;
  }
  Node pinned = document;
  for (const std::string& text : settings) {
    const Entry setting = parse_setting(text);
    pinned = with_entry(pinned, "params",
                        with_entry(*find(pinned, "params"), setting.key, setting.value));
  }
  std::size_t number = 0;
  if (!choices.empty())
    pinned = with_entry(pinned, "steps", pin_steps(*find(pinned, "steps"), choices, number));
  return with_paths(pinned, pipeline, new_folder);
}

}  // namespace kp::host
