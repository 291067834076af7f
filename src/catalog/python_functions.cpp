#include "catalog/python_functions.hpp"

#include "base/text.hpp"

namespace gpufacts::catalog {
namespace {

using enum IdleCause;

struct KnownCall {
  std::string_view module;     ///< The start of its dotted name.
  std::string_view functions;  ///< Joined by bars; empty for any.
  IdleCause cause;
};

constexpr auto known_calls = std::to_array<KnownCall>({
    {"torch.utils.data.", "", data_loading},
    {"torchdata.", "", data_loading},
    {"torch_geometric.loader.", "", data_loading},
    {"torchvision.io.", "read_image|decode_image|decode_jpeg|read_video", data_loading},
    {"datasets.", "__iter__|__getitem__|__getitems__|iter", data_loading},
    {"webdataset.", "", data_loading},
    {"litdata.", "", data_loading},
    {"grain.", "", data_loading},
    {"nvidia.dali.", "", data_loading},
    // Its workers also run the user's model, so only iterating counts.
    {"ray.data.iterator", "", data_loading},
    {"ray.data._internal.block_batching.iter_batches", "", data_loading},
    {"tensorflow.python.data.", "", data_loading},
    {"torchvision.transforms.", "", data_loading},
    {"PIL.", "open|load|convert|resize|crop|rotate|tobytes", data_loading},
    {"h5py._hl.dataset", "__getitem__", data_loading},
    {"pandas.io.", "read_csv|read_parquet|read_json", data_loading},
    {"pyarrow.parquet", "read_table", data_loading},
    {"numpy.lib.", "load|loadtxt|read_array", data_loading},

    {"", "save_checkpoint|_save_checkpoint|remove_checkpoint|rotate_checkpoints|_rotate_checkpoints|save_pretrained",
     checkpointing},
    {"torch.serialization", "save", checkpointing},
    {"torch.distributed.checkpoint.state_dict_saver", "", checkpointing},
    {"safetensors.", "save_file|save_model", checkpointing},
    {"accelerate.accelerator", "save_state", checkpointing},
    {"orbax.checkpoint.", "save|wait_until_finished", checkpointing},
    {"flax.serialization", "to_bytes|msgpack_serialize", checkpointing},
    {"keras.src.saving.", "save_model|save_weights", checkpointing},

    // Compiled code runs through many of the same modules, so most rows name the functions that compile.
    {"torch._dynamo.convert_frame", "", compiling},
    {"torch._inductor.compile_fx", "compile_fx_inner|bw_compiler|compile_fx_backward", compiling},
    {"torch._inductor.runtime.triton_heuristics", "precompile|autotune_to_one_config", compiling},
    {"torch.utils.cpp_extension", "", compiling},
    {"triton.compiler.compiler", "compile|_init_handles", compiling},
    {"triton.runtime.jit", "_do_compile", compiling},
    {"triton.runtime.autotuner", "_bench", compiling},
    {"triton.runtime.build", "", compiling},
    {"jax._src.compiler", "", compiling},
    {"jax._src.interpreters.mlir", "lower_jaxpr_to_module", compiling},
    {"jax._src.interpreters.partial_eval", "trace_to_jaxpr|trace_to_jaxpr_dynamic", compiling},
    {"jax._src.interpreters.pxla", "compile|lower_sharding_computation", compiling},
    {"cupy.cuda.compiler", "", compiling},
    {"numba", "compile", compiling},

    {"torch.cuda", "synchronize", synchronizing},
    {"jax._src.array", "_value|block_until_ready", synchronizing},
    {"jax._src.api", "device_get", synchronizing},
    {"jax._src.api", "block_until_ready", synchronizing},
});

/// Decorators and dispatch, which stand between a user's line and the function that it means.
bool only_passes_on(std::string_view name) {
  return is_among(name,
                  "_wrapped_call_impl _call_impl decorate_context decorate_autocast wrapper wrapped inner _fn <lambda> "
                  "reraise_with_filtered_traceback");
}

/// The path within its library's folder, or nothing for a file of the user's own.
std::optional<std::string_view> library_path(std::string_view file) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const std::size_t place = file.rfind(folder); place != std::string_view::npos) {
      return file.substr(place + folder.size());
    }
  }
  // The standard library, as in /usr/lib/python3.12/queue.py.
  for (const std::string_view folder : {"/lib/python3", "/lib64/python3"}) {
    if (const std::size_t place = file.find(folder); place != std::string_view::npos) {
      return file.substr(file.find('/', place + folder.size()) + 1);
    }
  }
  const bool is_typed_in = file == "<string>" || file == "<stdin>";
  const bool is_generated = (file.starts_with('<') && !is_typed_in) || contains(file, "/torchinductor_") ||
                            contains(file, "/torch_geometric.");
  return is_generated || file.empty() ? std::optional<std::string_view>("") : std::nullopt;
}

std::string module_in(std::string_view path) {
  for (const std::string_view ending : {".py", "/__init__"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  std::string module(path);
  std::ranges::replace(module, '/', '.');
  return module;
}

Framework framework_of_module(std::string_view module) {
  const std::string_view package = module.substr(0, module.find('.'));
  if (package == "torch") return Framework::pytorch;
  if (package == "jax") return Framework::jax;
  return package == "cupy" ? Framework::cupy : Framework::unknown;
}

bool is_framework(std::string_view file, std::string_view module) {
  constexpr std::string_view packages =
      "torch functorch jax jaxlib cupy cupyx triton numba numba_cuda cuda numpy scipy einops";
  return !contains(file, "-packages/") || is_among(module.substr(0, module.find('.')), packages);
}

PythonFunction function_of(std::string_view module, std::string_view name, Origin origin) {
  PythonFunction function{.origin = origin,
                          .name = module.empty() ? std::string(name) : std::string(module) + "." + std::string(name),
                          .only_passes_on = module.empty() || only_passes_on(name),
                          .framework = framework_of_module(module)};
  // Importing a module does none of its work.
  if (name == "<module>") return function;
  for (const KnownCall& call : known_calls) {
    if (!module.starts_with(call.module)) continue;
    if (call.functions.empty() || std::ranges::count(split(call.functions, '|'), name) > 0) function.cause = call.cause;
  }
  return function;
}

}  // namespace

PythonFunction describe_function(std::string_view file, std::string_view name) {
  const std::optional<std::string_view> path = library_path(file);
  const std::string module = module_in(path.value_or(""));
  const Origin origin = !path ? Origin::own : is_framework(file, module) ? Origin::framework : Origin::library;
  PythonFunction function = function_of(module, name, origin);
  function.file = file;
  return function;
}

PythonFunction function_in(const StackFrame& frame) {
  const std::string_view name = frame.function;
  const std::size_t dot = name.rfind('.');
  return function_of(name.substr(0, dot == std::string_view::npos ? 0 : dot), name.substr(dot + 1), frame.origin);
}

}  // namespace gpufacts::catalog
