// Writes a tuner's choices back into a pipeline's YAML.
#include <algorithm>
#include <set>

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

/// Where something is written. Under `for` or `use`, one place stands for many steps or inputs.
using Place = std::tuple<const SourceFile*, std::int64_t, std::int64_t>;

Place place_of(const Location& where) { return {where.file.get(), where.line, where.column}; }

// The candidate that is right for every one of the steps, and takes least time over them all.
std::optional<Offer> joint_winner(const std::vector<const TunedStep*>& steps) {
  std::map<std::string, std::pair<std::size_t, double>> tallies;
  for (const TunedStep* step : steps) {
    if (!step->winner || step->is_fused || step->is_named) return std::nullopt;
    for (const Placing& placing : step->contest.placings) {
      auto& [count, milliseconds] = tallies[placing.offer.label()];
      if (placing.is_admissible() && placing.offer.implementation->has(step->needed_flags)) ++count;
      milliseconds += placing.timing.milliseconds;
    }
  }
  std::optional<Offer> best;
  for (const Placing& placing : steps[0]->contest.placings) {
    const auto& [count, milliseconds] = tallies[placing.offer.label()];
    if (count >= steps.size() && (!best || milliseconds < tallies[best->label()].second))
      best = placing.offer;
  }
  return best;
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
    if (file == nullptr || input.name.scope != 0) continue;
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

// For an input of a used pipeline, whose params may choose another file in each use.
Node with_every_path(const Node& form, const std::vector<FileSource>& files,
                     const fs::path& new_folder) {
  const auto agree_on = [&](auto FileSource::* member) {
    return std::ranges::count(files, files[0].*member, member) == std::ssize(files);
  };
  if (agree_on(&FileSource::path)) return with_path(form, files[0], new_folder);
  if (!agree_on(&FileSource::folder))
    reject(form.where, "--pin cannot rewrite paths that start from different folders");
  if (!files[0].folder) return form;
  const Node* written = form.is(Node::Kind::map) ? find(form, "file") : &form;
  const fs::path way_back =
      fs::proximate(fs::absolute(*files[0].folder / "."), fs::absolute(new_folder / "."));
  const Node path(literal(way_back).text + "/" + written->text, {});
  return with_entry(form.is(Node::Kind::map) ? form : Node(), "file", path);
}

/// Rewrites the steps of a file and of those it uses, and the inputs of used pipelines.
class Rewriter {
public:
  Rewriter(const Pipeline& pipeline, const std::vector<TunedStep>& steps, fs::path new_folder)
      : used_files_(pipeline.used_files), new_folder_(std::move(new_folder)) {
    const std::vector<const OperationStep*> operations = operations_in(pipeline.steps);
    std::map<Place, std::vector<const TunedStep*>> tuned;
    for (const TunedStep& step : steps) {
      for (const std::size_t number : step.step_numbers)
        tuned[place_of(operations.at(number)->where)].push_back(&step);
    }
    for (const OperationStep* operation : operations) {
      const auto sharing = tuned.extract(place_of(operation->where));
      const std::optional<Offer> winner = sharing ? joint_winner(sharing.mapped()) : std::nullopt;
      if (!winner) continue;
      choices_[sharing.key()] = *winner;
      unmet_[sharing.key()] = operation->where;
    }
    for (const Input& input : pipeline.inputs) {
      const auto* file = std::get_if<FileSource>(&input.source);
      if (file != nullptr && input.name.scope != 0)
        files_[place_of(input.name.where)].push_back(*file);
    }
  }

  Node run(const Node& document) {
    Node pinned = rewrite_file(document, {});
    if (unmet_.empty()) return pinned;
    reject(unmet_.begin()->second, "--pin cannot rewrite a step that comes from a param");
  }

private:
  using Visible = std::set<std::pair<std::string, const SourceFile*>>;

  // A used file goes under `define` with its path as its name, so no `use` has to change.
  Node rewrite_file(const Node& document, const Visible& visible) {
    Node pinned = rewrite(document);
    for (const UsedFile& used : used_files_) {
      Visible inside = visible;
      if (used.user != document.where.file ||
          !inside.emplace(used.written, used.document.where.file.get()).second) {
        continue;
      }
      const Node* definitions = find(pinned, "define");
      pinned = with_entry(pinned, "define",
                          with_entry(definitions != nullptr ? *definitions : Node(), used.written,
                                     rewrite_file(used.document, inside)));
    }
    return pinned;
  }

  Node rewrite(const Node& node) {
    if (node.is(Node::Kind::list)) {
      std::vector<Node> items;
      for (const Node& item : node.items()) items.push_back(rewrite(item));
      return {std::move(items), node.where};
    }
    if (!node.is(Node::Kind::map)) return node;
    const auto choice = choices_.find(place_of(node.where));
    if (choice != choices_.end() && find(node, "op") != nullptr) {
      unmet_.erase(choice->first);
      const Offer& offer = choice->second;
      const Node step = with_entry(node, "impl", literal(offer.implementation->name));
      return offer.config.empty() ? step : with_entry(step, "config", literal(offer.config));
    }
    std::vector entries(node.entries().begin(), node.entries().end());
    for (Entry& entry : entries) {
      const auto files = files_.find(place_of(entry.where));
      entry.value = files != files_.end() ? with_every_path(entry.value, files->second, new_folder_)
                                          : rewrite(entry.value);
    }
    return {std::move(entries), node.where};
  }

  const std::vector<UsedFile>& used_files_;
  fs::path new_folder_;
  std::map<Place, Offer> choices_;
  std::map<Place, Location> unmet_;
  std::map<Place, std::vector<FileSource>> files_;
};

}  // namespace

Node pin_choices(const Node& document, const Pipeline& pipeline,
                 const std::vector<TunedStep>& steps, const std::vector<std::string>& settings,
                 const fs::path& new_folder) {
  Node pinned = Rewriter(pipeline, steps, new_folder).run(document);
  for (const std::string& text : settings) {
    const Entry setting = parse_setting(text);
    pinned = with_entry(pinned, "params",
                        with_entry(*find(pinned, "params"), setting.key, setting.value));
  }
  return with_paths(pinned, pipeline, new_folder);
}

}  // namespace kp::host
