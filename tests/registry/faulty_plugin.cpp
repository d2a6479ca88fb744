// A plugin with the fault that FAULT names. With "none" it loads, and its `mishap` parameter
// chooses what goes wrong at launch.
#include <kernelpipe/abi.h>

#include <csignal>
#include <cstring>
#include <stdexcept>

namespace {

bool is(const char* fault) { return std::strcmp(FAULT, fault) == 0; }

[[maybe_unused]] const bool loaded = is("load_throws") ? throw std::runtime_error("no") : true;

kp_status infer(kp_infer_args* args) {
  args->outputs[0]->dtype = {kDLFloat, 32, 1};
  return KP_OK;
}

kp_status launch_right(kp_launch_args* args) {
  *static_cast<float*>(args->problem->outputs[0]->data) = 1;
  return KP_OK;
}

kp_status launch_faulty(kp_launch_args* args) {
  const char* mishap = args->problem->parameters[0]->text;
  if (std::strcmp(mishap, "throw") == 0) throw std::runtime_error("out of cheese");
  if (std::strcmp(mishap, "crash") == 0) std::raise(SIGSEGV);
  *static_cast<float*>(args->problem->outputs[0]->data) = 2;
  return KP_OK;
}

kp_implementation implementation(const char* name, kp_status (*launch)(kp_launch_args*)) {
  kp_implementation made{};
  made.struct_size = sizeof made;
  made.operation = "one";
  made.name = name;
  made.launch = launch;
  return made;
}

}  // namespace

extern "C" const kp_plugin* kernelpipe_plugin(const kp_host* /*host*/) {
  if (is("entry_throws")) throw std::runtime_error("out of cheese");
  static const kp_parameter parameter{
      sizeof parameter, is("host_key") ? "repeat" : "mishap", KP_PARAMETER_TEXT, 0, "wrong", "", 0,
      nullptr};
  static const kp_parameter* const parameters = &parameter;
  static kp_operation operation{};
  operation.struct_size = sizeof operation;
  operation.name = "one";
  operation.output_count = operation.parameter_count = 1;
  operation.parameters = &parameters;
  operation.infer = infer;
  static const kp_operation* const operations = &operation;

  // The reference does not claim to understand the parameter.
  static const kp_implementation right = implementation("reference", launch_right);
  static kp_implementation faulty = implementation("faulty", launch_faulty);
  faulty.parameter_count = 1;
  faulty.parameters = &parameter.name;
  static const kp_implementation* const implementations[] = {&right, &faulty};

  static const kp_plugin plugin{sizeof plugin,
                                is("wrong_abi") ? 99U : KP_ABI_MAJOR,
                                0,
                                "faulty",
                                "1",
                                1,
                                &operations,
                                2,
                                implementations,
                                nullptr};
  return &plugin;
}
