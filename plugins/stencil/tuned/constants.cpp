// Writes the one header that is generated. It holds numbers and nothing else.
#include <cmath>
#include <sstream>

#include "tuned/plan.hpp"

namespace stencil {
namespace {

class Header {
public:
  explicit Header(const Window& window) : window_(window) {
    text_ << std::hexfloat << std::boolalpha  // hexadecimal floats are exact
          << "#pragma once\n#include \"tuned/shape.hpp\"\nnamespace stencil {\n"
          << "using Stored = " << correlate::type_name(window.dtype) << ";\n"
          << "using Number = kp::Compute<Stored>;\n"
          << "constexpr auto boundary = Boundary::"
          << boundary_names[static_cast<int>(window.grid.boundary)] << ";\n";
    write_cval();
  }

  void write_tiled(const View& view, const TileShape& s) {
    text_ << "constexpr TileShape shape{";
    for (const int field : {s.number_bytes, s.columns, s.rows, s.lanes, s.groups, s.levels,
                            s.stages, s.burst, s.unrolling, s.steps_ahead, s.period, s.load_vector,
                            s.store_vector, s.blocks, s.reach_z, s.reach_y, s.reach_x, s.colours}) {
      text_ << field << ", ";
    }
    text_ << s.has_source << ", " << s.has_plain_path << ", " << s.has_inner_path << ", "
          << s.is_paired << ", " << s.loads_images << ", " << s.looks_ahead << ", " << s.uses_tma
          << ", " << s.stores_own_cells << ", Flow{" << static_cast<int>(s.flow) << "}};\n";
    constant("corner_reach", view.corner_reach);
    constant("tap_count", static_cast<int>(view.taps.size()));
    // For the first level of a period, and then for the others.
    std::vector<Tap<double>> taps = view.taps;
    if (s.period > 1) {
      const double unit = view.taps[0].weight;
      for (Tap<double>& tap : taps) tap.weight *= std::pow(unit, s.period - 1);
      for (Tap<double> tap : view.taps) {
        tap.weight /= unit;
        taps.push_back(tap);
      }
    }
    text_ << "constexpr Number unscaled[]{1";  // by the levels that a period still lacks
    for (int i = 1; i < s.period; ++i) text_ << ", ", number(std::pow(view.taps[0].weight, -i));
    text_ << "};\n__constant__ Number tap_weights[]{";
    for (const Tap<double>& tap : taps) number(tap.weight) << ", ";
    text_ << "0};\nconstexpr Tap<Number> taps[]{\n";
    for (const auto& [offset, weight] : taps) {
      text_ << "{{" << offset[0] << ", " << offset[1] << ", " << offset[2] << "}, ";
      number(weight) << "},\n";
    }
    text_ << "{}};\nconstexpr Slice<Number> slices[]{\n";  // an array may not be empty
    for (const Slice<double>& slice : view.slices) {
      text_ << "{" << slice.first_tap << ", " << slice.end_tap << ", " << slice.pattern << ", ";
      number(slice.scale) << "},\n";
    }
    text_ << "};\n";
  }

  void write_direct(const DirectShape& shape) {
    const std::vector<SpanOfTaps> spans = spans_of(window_, shape.span_width, shape.vector);
    constant("block_threads", DirectShape::block_threads);
    constant("run", shape.run);
    constant("vector", shape.vector);
    constant("span_width", shape.span_width);
    constant("folds_once", shape.folds_once);
    constant("span_count", static_cast<int>(spans.size()));
    constant("span_unrolling", spans.size() <= 5 && shape.span_width <= 12 ? 5 : 1);
    constant("radius_z", window_.grid.axes[0].radius);
    constant("radius_y", window_.grid.axes[1].radius);
    constant("is_dense_along_x", window_.grid.axes[2].stride == 1);
    constant("has_source", window_.has_source);
    text_ << "__device__ const Span<Number, span_width> spans[]{\n";
    for (const auto& [offset, weights] : spans) {
      text_ << "{{";
      for (const double weight : weights) number(weight) << ",";
      text_ << "}, {" << offset[0] << ", " << offset[1] << ", " << offset[2] << "}},\n";
    }
    text_ << "{}};\n";
  }

  void write_strips() {
    const auto [z, y, x, boundary] = correlate::layout_of(window_).filter;
    std::vector<double> weights(static_cast<std::size_t>(z.taps) * z.weight_stride);
    for (const auto& [offset, weight] : window_.taps) {
      weights[(offset[0] + z.reach()) * z.weight_stride +
              (offset[1] + y.reach()) * y.weight_stride + offset[2] + x.reach()] = weight;
    }
    constant("has_source", window_.has_source);
    text_ << "__device__ const Number weights[]{\n";
    for (const double weight : weights) number(weight) << ",";
    text_ << "};\n";
  }

  std::string finish() const { return text_.str() + "}\n"; }

private:
  template <class Value>
  void constant(const char* name, Value value) {
    text_ << "constexpr auto " << name << " = " << value << ";\n";
  }

  std::ostream& number(double value) {
    switch (window_.dtype) {
      case kp::DType::int32: return text_ << Window::convert<unsigned>(value) << "U";
      case kp::DType::int64: return text_ << Window::convert<unsigned long>(value) << "UL";
      case kp::DType::float64: return text_ << value;
      default: return text_ << static_cast<float>(value) << "F";
    }
  }

  // By its bits, since NaN and infinity have no literal.
  void write_cval() {
    text_ << "__forceinline__ Number cval() { return kp::bits_as<Number>(";
    kp::visit(window_.dtype, [&]<class T>(T) {
      using Bits = std::conditional_t<sizeof(T) == 8, unsigned long, unsigned>;
      text_ << kp::bits_as<Bits>(window_.cval_as<kp::Compute<T>>())
            << (sizeof(T) == 8 ? "UL" : "U");
    });
    text_ << "); }\n";
  }

  const Window& window_;
  std::ostringstream text_;
};

}  // namespace

std::string constants_for(const Window& window, const Plan& plan) {
  Header header(window);
  if (plan.kernel == Kernel::direct) {
    header.write_direct(plan.direct);
  } else if (plan.kernel == Kernel::strips) {
    header.write_strips();
  } else {
    header.write_tiled(*plan.view, plan.shape);
  }
  return header.finish();
}

}  // namespace stencil
