// Lets a bidder's kernel take the elementwise steps after its own. epilogue_abi.h shows the class
// that the kernel calls, and plugins/matmul/tuned/output.cuh a kernel that does.
#pragma once

#include <kernelpipe/epilogue_abi.h>

#include <kernelpipe/bid.hpp>
#include <kernelpipe/jit.hpp>

namespace kp {

/// Every member of a group but the first, as the source of `kp::Epilogue`.
struct EpilogueSource {
  /// Throws a Refusal if they are no epilogue, or if no plugin writes epilogues.
  explicit EpilogueSource(const Group& group) {
    const kp_group& raw = *group.raw;
    if (raw.struct_size <= offsetof(kp_group, epilogues) || raw.epilogues == nullptr)
      throw Refusal("no plugin writes epilogues");
    kp_message message{sizeof(kp_message), {}, {}};
    kp_epilogue_args args{sizeof(kp_epilogue_args), &raw, &message, 0, nullptr, 0, nullptr, 0};
    const kp_status status = raw.epilogues->write(&args);
    if (status == KP_REFUSED) throw Refusal(message.text);
    if (status != KP_OK) throw std::runtime_error(message.text);
    for (const kp_source* source : std::span(args.sources, args.source_count))
      sources.push_back({source->name, source->text});
    options.assign(args.options, args.options + args.option_count);
    seconds = args.seconds;
  }

  /// True if the group only reshapes: the kernel then stores its result as it would alone.
  bool only_stores() const { return sources.empty(); }

  /// Has the request's source start by including the epilogue.
  void add_to(JitRequest& request) const {
    request.source.text.insert(0, "#include \"" + sources.at(0).name + "\"\n");
    for (const Source& source : sources) {
      if (std::ranges::count(request.headers, source.name, &Source::name) == 0)
        request.headers.push_back(source);
    }
    request.options.insert(request.options.end(), options.begin(), options.end());
  }

  std::vector<Source> sources{};
  std::vector<std::string> options{};
  double seconds = 0;  ///< to add to the bid
};

}  // namespace kp
