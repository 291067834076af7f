// The causes that only a trace shows, each with a near miss that must get no such finding.
#include <random>

#include "formats/run_json.hpp"
#include "formats/trace_json.hpp"
#include "unit/traced_program.hpp"

namespace gpufacts::traced_findings_test {

const std::string product = "nvjet_sm90_tst_256x128";
const std::string addition = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>()";
const std::string multiplication =
    "void at::native::multi_tensor_apply_kernel<at::native::BinaryOpScalarFunctor<float>>()";
const TracedProgram::Operator large_product{
    .name = "aten::mm", .inputs = "15:8192x8192,15:8192x8192", .outputs = "15:8192x8192"};

TracedProgram::Stack at(int line, std::vector<std::string> inside = {}) {
  inside.insert(inside.begin(), formatted("train.py:step:{}", line));
  return inside;
}

template <class Step>
Finding first_finding(Step step, double memory_share = 0.1, std::string_view process = "pid=7") {
  TracedProgram program(process, {{5, "step()"}});
  for (int number = 0; number < 100; ++number) step(program, number);
  return program.finish(memory_share).findings.at(0);
}

TEST(TracedFindings, AThreadThatHoldsTheGilIsNamed) {
  const auto with = [](const TracedProgram::Stack& other) {
    return first_finding([&](TracedProgram& program, int) {
      program.launch(at(5), product, 0.0015, large_product);
      program.host(at(5), 0.01, other);
    });
  };
  const Finding contended = with({"monitor.py:watch:30"});
  EXPECT_EQ(contended.id, FindingId::gil_bound);
  EXPECT_EQ(contended.place.short_name(), "monitor.py:30");
  EXPECT_NEAR(*contended.saving, 0.85, 0.03);
  EXPECT_EQ(with({}).id, FindingId::idle_gaps);
}

TEST(TracedFindings, BlockingLaunchesAreDebugging) {
  const auto step = [](TracedProgram& program, int) {
    for (int kernel = 0; kernel < 10; ++kernel) {
      program.launch(at(5), product, 0.0002, large_product);
      program.wait(at(5));
      program.host(at(5), 0.0007);
    }
  };
  EXPECT_EQ(first_finding(step, 0.1, "pid=7 blocking=1").id, FindingId::debug_mode);
  EXPECT_NE(first_finding(step).id, FindingId::debug_mode);
}

TEST(TracedFindings, NoGraphIsAdvisedAroundAWait) {
  for (const bool has_waits : {false, true}) {
    const Finding finding = first_finding([&](TracedProgram& program, int) {
      for (int kernel = 0; kernel < 12; ++kernel) {
        program.launch(at(5), formatted("at::native::kernel{}", kernel), 2e-6, {});
        program.host(at(5), 0.0009);
        if (has_waits && kernel % 4 == 0) program.wait(at(6));
      }
    });
    EXPECT_EQ(finding.id, FindingId::launch_bound);
    EXPECT_EQ(finding.advice.starts_with("Replay the step as a CUDA graph"), !has_waits) << finding.advice;
    EXPECT_EQ(contains(finding.advice, "train.py:6"), has_waits);
  }
}

TEST(TracedFindings, OnlyAnOptimiserThatHasItIsToldToFuse) {
  for (const std::string optimizer : {"adam", "sgd", "rmsprop", "adamax", "nadam"}) {
    const Finding finding = first_finding([&](TracedProgram& program, int) {
      program.launch(at(5), product, 0.0015, large_product);
      program.launch(at(6, {"torch/optim/" + optimizer + ".py:step:1"}), multiplication, 0.004,
                     {.name = "aten::_foreach_mul_"});
      program.wait(at(7));
    });
    EXPECT_EQ(finding.place.line, 6);
    EXPECT_EQ(contains(finding.advice, "fused=True"), optimizer == "adam" || optimizer == "sgd") << optimizer;
  }
}

TEST(TracedFindings, AModelThatTheOptimiserCallsIsNotTheOptimiser) {
  const Finding finding = first_finding([](TracedProgram& program, int) {
    program.launch(at(5, {"torch/optim/adam.py:step:1", "model.py:training_step:9"}), addition, 0.01,
                   {.name = "aten::add"});
    program.wait(at(7));
  });
  EXPECT_FALSE(contains(finding.advice, "fused")) << finding.advice;
}

TEST(TracedFindings, NearMissesGetNoAdvice) {
  const TracedProgram::Operator rotary{.name = "aten::bmm", .inputs = "6:1x64x1,6:1x1x2048", .outputs = "6:1x64x2048"};
  const std::vector<std::pair<std::string, TracedProgram::Operator>> misses{
      {"at::native::cunn_SoftMaxForward",
       {.name = "aten::_softmax", .inputs = "6:8x2048x128256", .outputs = "6:8x2048x128256"}},
      {product, {.name = "aten::mm", .inputs = "15:12x4096,15:4096x4096", .outputs = "15:12x4096"}},
      {"at::native::CatArrayBatchedCopy", {.name = "aten::cat", .inputs = "_,1", .outputs = "15:64x512x128x128"}}};
  for (const auto& miss : misses) {
    const Finding finding = first_finding([&](TracedProgram& program, int) {
      program.launch(at(4), product + "b", 1e-5, rotary);
      program.launch(at(5), miss.first, 0.01, miss.second);
      program.wait(at(7));
    });
    EXPECT_EQ(finding.kind, Finding::Kind::verdict) << finding.evidence;
  }
}

TEST(TracedFindings, OneTrialOfCudnnHidesNoCause) {
  const Finding finding = first_finding([](TracedProgram& program, int number) {
    program.launch(at(5), product, 0.002, large_product);
    if (number == 50) program.wait(at(5), "aten::conv2d");
    program.host(at(6), 0.01);
  });
  EXPECT_EQ(finding.id, FindingId::idle_gaps);
}

TEST(TracedFindings, ALongFirstKernelCounts) {
  TracedProgram program;
  program.host(at(4), 0.12);
  program.launch(at(5), "first", 6, {});
  program.launch(at(6), "second", 1, {});
  program.wait(at(7));
  EXPECT_NEAR(program.finish().profile->processes.at(0).whole.operators.at(0).seconds, 6, 1e-6);
}

TEST(TracedFindings, ConvolutionsGetTheirOwnSwitchForTf32) {
  const Finding finding = first_finding([](TracedProgram& program, int) {
    program.launch(
        at(5), "ampere_scudnn_128x64_relu_interior_nn_v1", 0.006,
        {.name = "aten::cudnn_convolution", .inputs = "6:64x256x56x56,6:256x256x3x3", .outputs = "6:64x256x56x56"});
    program.wait(at(7));
  });
  EXPECT_EQ(finding.id, FindingId::tensor_unused);
  EXPECT_TRUE(contains(finding.advice, "cudnn.allow_tf32")) << finding.advice;
}

TEST(TracedFindings, RecomputationIsBlamedOnlyWhereMemoryIsFree) {
  const auto step = [](TracedProgram& program, int) {
    program.launch(at(5, {"torch/utils/checkpoint.py:checkpoint:1"}), product, 0.0015, large_product);
    program.launch({"torch/utils/checkpoint.py:recompute_fn:2", "model.py:forward:9"}, product + "b", 0.0015,
                   large_product);
    program.launch(at(5), product + "c", 0.003, large_product);
    program.wait(at(7));
  };
  const Finding finding = first_finding(step);
  EXPECT_EQ(finding.id, FindingId::recomputation);
  EXPECT_EQ(finding.place.line, 5);
  EXPECT_NEAR(*finding.saving, 0.25, 0.01);
  EXPECT_NE(first_finding(step, 0.8).id, FindingId::recomputation);
}

TEST(TracedFindings, AttentionThatGrowsByOneTokenHasNoCache) {
  for (const bool has_cache : {false, true}) {
    const Finding finding = first_finding([&](TracedProgram& program, int number) {
      const std::string inputs = formatted("15:8x{}x16x64,15:8x{}x16x64,15:8x{}x16x64,_,_,0,0,0,1",
                                           has_cache ? 1 : 500 + number, 500 + number, 500 + number);
      program.launch(at(5), "flash_fwd_kernel", 0.001, {.name = "aten::_flash_attention_forward", .inputs = inputs});
      program.launch(at(6), "at::native::reduce_kernel", 1e-5, {.name = "aten::argmax"});
      program.launch(at(5), product, 0.0015, large_product);
      program.wait(at(7));
    });
    EXPECT_EQ(finding.id == FindingId::recomputation, !has_cache);
  }
}

TEST(TracedFindings, PaddingIsMentionedOnlyWhereMaskedBatchesHaveOneLength) {
  for (const bool is_fixed : {false, true}) {
    TracedProgram program;
    for (int number = 0; number < 100; ++number) {
      const int length = is_fixed ? 512 : 448 + number % 2 * 64;
      const std::string inputs = formatted("15:64x12x{0}x64,15:64x12x{0}x64,15:64x12x{0}x64,15:64x1x{0}x{0}", length);
      program.launch(at(5), "cudnn_sdpa_sm90_flash_fprop", 0.003,
                     {.name = "aten::_cudnn_attention_forward", .inputs = inputs});
      program.wait(at(7));
    }
    EXPECT_EQ(std::ranges::count(program.finish().findings, FindingId::padding, &Finding::id), is_fixed ? 1 : 0);
  }
  EXPECT_EQ(id_of(FindingId::padding), "padding");
}

TEST(TracedFindings, LogitsAreBlamedOnlyWhereFewAreRead) {
  for (const int rows_read : {32, 32768}) {
    const Finding finding = first_finding([&](TracedProgram& program, int) {
      program.launch(at(5), product, 0.014,
                     {.name = "aten::mm",
                      .inputs = "15:32768x1024,15:1024x151936",
                      .outputs = "15:32768x151936",
                      .outer = "aten::linear"});
      for (int layer = 0; layer < 12; ++layer)
        program.launch(at(4), "at::native::CatArrayBatchedCopy", 0.00016, {.name = "aten::cat"});
      program.launch(at(6), "at::native::reduce_kernel", rows_read * 1e-7,
                     {.name = "aten::argmax", .inputs = formatted("15:{}x151936", rows_read), .outputs = "4:32"});
      program.wait(at(7));
    });
    EXPECT_EQ(contains(finding.advice, "logits_to_keep"), rows_read == 32);
  }
}

TEST(TracedSteps, OnlyALoopOverBatchesOrUnderEpochsGivesAStep) {
  const auto has_step = [](const std::string& outer, const std::string& inner) {
    TracedProgram program("pid=7", {{1, outer}, {2, "  " + inner}, {3, "    # a note"}, {4, "    y = model(x)"}});
    for (int turn = 0; turn < 100; ++turn) program.launch(at(4), product, 0.01, large_product);
    return program.finish().profile->step.has_value();
  };
  EXPECT_FALSE(has_step("while True:", "for layer in layers:"));
  EXPECT_TRUE(has_step("while True:", "for x in loader:"));
  EXPECT_TRUE(has_step("for epoch in range(9):", "for x in data:"));
  EXPECT_TRUE(has_step("def run():", "for x in data:"));
}

TEST(TracedSteps, WithoutPythonAWaitAfterManyRepeatsLeavesTheStepOpen) {
  for (const int repeats : {1, 50}) {
    TracedProgram program;
    for (int turn = 1; turn <= 500; ++turn) {
      program.launch({}, "diffuse", 0.01, {});
      if (turn % repeats == 0) program.wait({});
    }
    EXPECT_EQ(program.finish().profile->step.has_value(), repeats == 1);
  }
}

TEST(TracedRegions, AProcessWithoutKernelsKeepsThemForTheTrace) {
  profile::Builder builder(0, {.keeps_events = true}, python::Sources());
  builder.add_line(1, "process pid=7");
  builder.add_line(1, "region time=1000 span=5000 on_gpu=0 text=loading");
  gpufacts::Run run{.command = {"python"}, .duration = 1};
  std::move(builder).finish(run);
  EXPECT_TRUE(contains(trace_text(run), "loading"));
}

TEST(TracedFindings, AConvolutionThatWaitsIsAutotuning) {
  const Finding finding = first_finding([](TracedProgram& program, int) {
    program.launch(at(5), "sm90_xmma_fprop_implicit_gemm_bf16", 0.01, {});
    program.wait(at(5), "aten::conv2d");
  });
  EXPECT_TRUE(contains(finding.advice, "cudnn.benchmark = False")) << finding.advice;
}

TEST(TracedFindings, TheLargestCostIsShownWhereNoFixIsKnown) {
  const Finding finding = first_finding([](TracedProgram& program, int) {
    program.launch(at(5), "at::native::scan", 0.01,
                   {.name = "aten::cumsum", .inputs = "6:1000x1000,0", .outputs = "6:1000x1000"});
    program.wait(at(7));
  });
  EXPECT_EQ(finding.kind, Finding::Kind::verdict);
  EXPECT_TRUE(contains(finding.evidence, "train.py:5 `step()`: cumsum of 1000 x 1000 in fp32")) << finding.evidence;
  EXPECT_EQ(finding.advice, "The trace shows no fix.");
}

TEST(TracedFindings, KernelsWithFewBlocksLeaveSmsIdle) {
  const Finding finding = first_finding([](TracedProgram& program, int) {
    program.launch(at(5), "at::native::scan", 0.01, {}, true);
    program.wait(at(7));
  });
  EXPECT_EQ(finding.id, FindingId::few_sms);
}

TEST(TracerRecords, UnknownKindsAndKeysChangeNothing) {
  const auto json_of = [](bool has_more) {
    TracedProgram program(has_more ? "later=1 pid=7" : "pid=7");
    for (int step = 0; step < 20; ++step) {
      if (has_more) program.add("counter time=5 text=from a later release");
      program.launch(at(5), addition, 0.01, {});
    }
    return json_text(to_json(program.finish()));
  };
  EXPECT_EQ(json_of(true), json_of(false));
}

TEST(TracerRecords, NonsenseGivesNoCrashAndValidJson) {
  const std::vector<std::string_view> kinds = split(
      "kernel copy calls sample progress mode label frame function symbol name shape operator region dropped", ' ');
  const std::vector<std::string_view> keys = split(
      "id time span held thread first symbols calls call stack caller function name kind operator level lag inputs "
      "grid",
      ' ');
  const std::vector<std::string_view> values =
      split("0 1 2 3 -1 8191 900000000 1,2,3 x 6:2x3 9223372036854775807 \xff", ' ');
  std::mt19937 random(4);
  const auto one_of = [&](const auto& list) { return list[random() % list.size()]; };
  for (int trial = 0; trial < 100; ++trial) {
    TracedProgram program;
    for (int line = 0; line < 60; ++line) {
      program.launch(at(5), product, 0.002, large_product);
      std::string record(one_of(kinds));
      for (int word = 0; word < 5; ++word) record += formatted(" {}={}", one_of(keys), one_of(values));
      program.add(record);
    }
    EXPECT_NE(parse_json(json_text(to_json(program.finish()))).find("findings"), nullptr) << trial;
  }
}

}  // namespace gpufacts::traced_findings_test
