#include "sources/inference/servers.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

ServerFigures FiguresOf(std::string_view text) {
  PageReader reader(SortServerRow, 1000);
  EXPECT_TRUE(IsOk(reader.Read(text)));
  return ReadFigures(std::move(reader).Finish(/*open_metrics=*/false, absl::UnixEpoch()).value());
}

// In flight, waiting and KV, each added over the models, or "-" for an error.
std::string TotalsOf(std::string_view text) {
  std::string totals;
  for (const absl::StatusOr<ModelValues>& figure : FiguresOf(text)) {
    double sum = 0;
    for (const auto& [model, value] : figure.value_or(ModelValues())) sum += value;
    totals += figure.ok() ? fmt::format("{:g} ", sum) : "- ";
  }
  return totals;
}

TEST(ServersTest, EachKindOfServerIsKnownByItsNames) {
  for (const auto& [running, waiting, cache] :
       {std::array{"vllm:num_requests_running", "vllm:num_requests_waiting",
                   "vllm:kv_cache_usage_perc"},
        {"vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:gpu_cache_usage_perc"},
        {"sglang:num_running_reqs", "sglang:num_queue_reqs", "sglang:token_usage"},
        {R"(nv_trt_llm_request_metrics{request_type="active"})",
         R"(nv_trt_llm_request_metrics{request_type="waiting"})",
         R"(nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="fraction"})"},
        {"trtllm_num_requests_running", "trtllm_num_requests_waiting",
         "trtllm_kv_cache_utilization"},
        {"num_requests_running", "num_requests_waiting", "gpu_cache_usage_perc"}}) {
    EXPECT_EQ(TotalsOf(fmt::format("{} 4\n{} 7\n{} 0.25\n", running, waiting, cache)), "11 7 25 ")
        << running;
  }
  EXPECT_EQ(TotalsOf("tgi_batch_current_size 4\ntgi_queue_size 7\n"), "11 7 - ");
  EXPECT_EQ(TotalsOf("llamacpp:requests_processing 4\nllamacpp:requests_deferred 7\n"), "11 7 - ");
}

TEST(ServersTest, EnginesAddUpAndTheirProcessesCountOnce) {
  EXPECT_EQ(TotalsOf(R"(
vllm:num_requests_running{engine="0",model_name="m"} 3
vllm:num_requests_running{engine="1",model_name="m"} 5
vllm:num_requests_waiting{engine="0",model_name="m"} 10
vllm:num_requests_waiting_by_reason{engine="0",model_name="m",reason="capacity"} 10
vllm:num_requests_swapped{engine="0",model_name="m"} 1
vllm:kv_cache_usage_perc{engine="0",model_name="m",pid="1"} 0
vllm:kv_cache_usage_perc{engine="0",model_name="m",pid="2"} 0.6
vllm:kv_cache_usage_perc{engine="1",model_name="m",pid="1"} 0.2
vllm:gpu_cache_usage_perc{engine="0",model_name="m"} 0.6
)"),
            "19 11 40 ");
}

TEST(ServersTest, RanksRepeatAndPrioritiesSplitWhatADataParallelRankHas) {
  EXPECT_EQ(TotalsOf(R"(
sglang:num_running_reqs{dp_rank="0",tp_rank="0"} 3
sglang:num_running_reqs{dp_rank="0",tp_rank="1"} 3
sglang:num_running_reqs{dp_rank="1",tp_rank="2"} 4
sglang:num_queue_reqs{dp_rank="0",priority="1"} 15
sglang:num_queue_reqs{dp_rank="0",priority=""} 20
sglang:num_queue_reqs{dp_rank="0",priority="2"} 5
)"),
            "27 20 - ");
}

TEST(ServersTest, TritonAloneKnowsOnlyWhatWaitsAndItsBackendsRowsWin) {
  const std::string triton = R"(
nv_inference_pending_request_count{model="a",version="1"} 2
nv_inference_pending_request_count{model="a",version="2"} 3
nv_inference_pending_request_count{model="b",version="1"} 9
)";
  EXPECT_THAT(FiguresOf(triton)[1].value(), ElementsAre(Pair("a", 5), Pair("b", 9)));
  EXPECT_TRUE(Fails(FiguresOf(triton)[0], NotFound, "use inference_requests_waiting"));
  const std::string old_backend = triton + R"(nv_trt_llm_request_metrics{request_type="active"} 6
nv_trt_llm_request_metrics{request_type="max"} 512
)";
  EXPECT_TRUE(Fails(FiguresOf(old_backend)[0], NotFound, "newer version"));
  EXPECT_EQ(TotalsOf(old_backend + "nv_trt_llm_request_metrics{request_type=\"waiting\"} 1\n"),
            "7 1 - ");
}

TEST(ServersTest, WhatIsAbsentOrImpossibleIsNeverZero) {
  EXPECT_TRUE(
      Fails(FiguresOf("vllm:num_requests_running 3\n")[0], NotFound, "--disable-log-stats"));
  EXPECT_TRUE(Fails(FiguresOf("tgi_request_count 0\n")[1], NotFound, "first request"));
  for (const char* value : {"NaN", "-1", "+Inf", "1e30"}) {
    EXPECT_EQ(TotalsOf(fmt::format("num_requests_running{{pid=\"1\"}} {0}\nnum_requests_running "
                                   "1\nnum_requests_waiting 2\ngpu_cache_usage_perc {0}\n",
                                   value)),
              "- 2 - ");
  }
}

TEST(ServersTest, ModelNamesAreKeptPlainAndFewWithoutLosingARequest) {
  EXPECT_THAT(FiguresOf(R"(num_requests_waiting{model_name="org/m-1.5 <b>\n"} 1)"
                        "\n")[1]
                  .value(),
              ElementsAre(Pair("org/m-1.5__b__", 1)));
  std::string many;
  for (int i = 0; i < 300; ++i)
    many += fmt::format("nv_inference_pending_request_count{{model=\"{}\"}} 1\n", i);
  EXPECT_EQ(FiguresOf(many)[1].value().size(), 101);
  EXPECT_EQ(TotalsOf(many), "- 300 - ");
}

}  // namespace
}  // namespace usage_adapter
