// `use`: the steps of another pipeline, between two assignments that pass names in and out.
#include <fmt/format.h>

#include "base/text.hpp"
#include "pipeline/expand/expander.hpp"
#include "pipeline/read.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t deepest_use = 64;

bool is_pipeline_path(const fs::path& path) {
  const std::string extension = lowercase(path.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

// A path is relative to the file in which it is written, wherever it is passed on to.
Node written_in(Node node, const fs::path& folder) {
  if (node.is(Node::Kind::list)) {
    std::vector<Node> items;
    for (const Node& item : node.items()) items.push_back(written_in(item, folder));
    return {std::move(items), node.where};
  }
  if (!node.folder) node.folder = std::make_shared<const fs::path>(folder);
  return node;
}

// Paths are left alone, so the params in them need not make sense.
std::vector<Word> output_names(const Definition& source) {
  const Node* outputs = section(source.document, "outputs");
  if (outputs == nullptr) return {};
  std::vector<Entry> keys;
  for (const Entry& entry : outputs->entries()) keys.push_back({entry.key, entry.where, {}});
  const Node written = keys.empty() ? *outputs : Node(keys, outputs->where);
  const Node resolved = source.params.substitute(written);
  if (!resolved.is(Node::Kind::map)) return read_names(&resolved);
  std::vector<Word> names;
  for (const Entry& entry : resolved.entries()) names.push_back(key_name(entry));
  return names;
}

}  // namespace

Definition Expander::find_pipeline(const Word& name, const Definition& caller) {
  std::vector<std::string> known;
  for (const Definition* owner = &caller; owner != nullptr; owner = owner->outer) {
    const Node* definitions = section(owner->document, "define");
    if (definitions == nullptr) continue;
    if (const Node* document = find(*definitions, name.text)) {
      return {.document = *document, .folder = owner->folder, .outer = owner};
    }
    for (const Entry& entry : definitions->entries()) known.push_back(entry.key);
  }
  if (!is_pipeline_path(name.text)) {
    reject(name.where,
           fmt::format("{} is neither under `define` nor a .yaml file", in_quotes(name.text)),
           known.empty() ? "" : suggestion(name.text, known));
  }

  const Definition*& mention = mentions_[{caller.document.where.file.get(), name.text}];
  if (mention != nullptr) return *mention;
  const fs::path path = caller.folder / name.text;
  std::error_code error;
  const fs::path folder = fs::canonical(path.parent_path() / ".", error);
  if (error || !fs::is_regular_file(path, error)) {
    reject(name.where, "there is no file " + in_quotes(path.string()),
           "a path is relative to the file that holds the `use`");
  }
  Definition& file = files_[folder / path.filename()];
  if (file.document.is(Node::Kind::null)) {
    file = {.document = load_document(path), .folder = path.parent_path()};
    check_document(file.document);
  }
  pipeline_.used_files.push_back({caller.document.where.file, name.text, file.document});
  return *(mention = &file);
}

const Expander::Hoisted& Expander::hoist(const Entry& written, std::size_t position,
                                         const Scope& callee) {
  const Entry entry{written.key, written.where, callee.resolve(written.value)};
  spend(entry.value.weight(), entry.where);
  Input input = read_input(entry, callee.source.folder, position);
  if (std::holds_alternative<Given>(input.source)) {
    reject(callee.params.within()->where,
           fmt::format("{} is `given`, and this `use` does not give it", in_quotes(entry.key)),
           fmt::format("it is input number {}, so `in` needs that many names", position + 1));
  }
  std::string key = fmt::format("{} {} {}", entry.key, position, meaning_of(entry.value));
  if (const auto* file = std::get_if<FileSource>(&input.source)) key += file->path.string();
  if (input.like) {
    if (!callee.tensors.has(input.like->text)) callee.tensors.reject_unknown(*input.like);
    const TensorType model = types_.force(callee.tensors.find(*input.like));
    input = modelled_on(std::move(input), model);
    key += to_string(model);
  }

  const auto [found, fresh] = hoisted_.try_emplace(std::move(key));
  if (fresh) {
    input.name.scope = scopes_++;
    found->second = {input.name, type_of(input, callee.tensors)};
    pipeline_.inputs.push_back(std::move(input));
  }
  return found->second;
}

void Expander::bind_inputs(const UseStep& use, const Scope& caller, const Scope& callee,
                           Steps& into) {
  const Node* written = section(callee.source.document, "inputs");
  Node inputs(std::vector<Entry>{}, use.where);
  if (written != nullptr) {
    inputs = written->is(Node::Kind::map) ? *written : callee.params.substitute(*written);
  }
  require_map(inputs, "inputs");

  AssignStep passing;
  for (const Entry& raw : inputs.entries()) {
    if (raw.key.starts_with("x-")) continue;
    Word name = as_name(callee.params.substitute(Node(raw.key, raw.where)));
    const std::size_t position = passing.bindings.size();
    Hoisted value;
    if (position < use.in.size()) {
      value.name = use.in[position];
      value.type = caller.tensors.find(caller.tensors.own(value.name));
    } else {
      value = hoist({name.text, name.where, raw.value}, position, callee);
    }
    callee.tensors.bind(name.text, value.type);
    passing.bindings.push_back({callee.tensors.own(name), value.name});
  }
  if (use.in.size() > passing.bindings.size()) {
    reject(use.in[passing.bindings.size()].where,
           fmt::format("{} has {} input(s), and `in` names {}", use.pipeline.text,
                       passing.bindings.size(), use.in.size()));
  }
  into.emplace_back(std::move(passing));
}

void Expander::expand_use(const Node& map, const Scope& caller, Steps& into) {
  UseStep use = read_use(map);
  if (caller.depth == deepest_use) {
    reject(use.where, "uses nest deeper than the limit of 64",
           "a pipeline that uses itself needs an `if` over params or sizes that ends it");
  }
  for (Entry& setting : use.with) {
    setting.value = written_in(with_sizes(setting.value, caller.extents()), caller.source.folder);
  }
  const std::string label =
      use.name.empty() ? fs::path(use.pipeline.text).stem().string() : use.name;
  const auto within = std::make_shared<const Expansion>(
      Expansion{use.where, fmt::format("in {}, used", use.pipeline.text), label});

  // What is wrong with a file as a whole is found with no params at hand to mark its place.
  Definition source;
  try {
    source = find_pipeline(use.pipeline, caller.source);
  } catch (const Error& error) {
    Location where = error.location();
    if (where.file != use.where.file) where.within = within;
    throw Error(error.exit(), error.what(), where, error.hint());
  }
  if (skip_if_repeated(use, source, caller)) return;
  const Size before = made_;
  std::vector<LazyTypes::Id> inputs = caller.tensors.find(use.in);
  source.params = Params(source.outer != nullptr ? &source.outer->params : nullptr, within);
  const Node* declared = section(source.document, "params");
  spend(declared != nullptr ? declared->weight() : 0, use.where);
  source.params.declare(declared, use.with);

  const std::vector<Word> outputs = output_names(source);
  spend(outputs.size(), use.where);
  if (use.out.size() > outputs.size()) {
    reject(use.out[outputs.size()].where,
           fmt::format("{} has {} output(s), and `out` names {}", use.pipeline.text, outputs.size(),
                       use.out.size()),
           outputs.empty() ? "give it `outputs: [y]`" : "");
  }

  Tensors tensors(types_, scopes_++);
  const Scope callee{source, source.params, tensors, caller.depth + 1};
  bind_inputs(use, caller, callee, into);
  if (const Node* steps = section(source.document, "steps")) expand_list(*steps, callee, into);
  AssignStep returning{.returns = true};
  for (std::size_t i = 0; i < use.out.size(); ++i)
    returning.bindings.push_back({use.out[i], outputs[i]});
  assign(std::move(returning), tensors, caller.tensors, into);
  remember(use, source, before, std::move(inputs), caller);
}

}  // namespace kp::host
