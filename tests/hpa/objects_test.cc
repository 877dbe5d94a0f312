#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

// Requests of the custom group, which name their pods or their object.
class ObjectsTest : public testing::Test {
 protected:
  using Values = std::map<std::string, double>;

  ObjectsTest() {
    fleet.AddDeployment("web", {30, 34, 38});
    fleet.AddDeployment("api", {90, 80});
  }

  static Subject PodsWith(const std::string& selector) {
    return Subject::EachPod(Selector::Parse(selector).value());
  }
  static Subject Named(const std::string& kind, const std::string& name) {
    return Subject::Object({kind == "Deployment" ? "apps" : "", kind, name});
  }

  HpaMetric& AddHpa(const std::string& name, const Subject& subject,
                    TargetType type = TargetType::kAverageValue) {
    HpaMetric& metric = fleet.AddHpa(name, type).metrics.front();
    metric.source = subject.IsEach() ? MetricType::kPods : MetricType::kObject;
    if (!subject.IsEach()) metric.object = subject.object;
    return metric;
  }

  void AddService(const std::string& name, const std::string& selector) {
    fleet.state.SetService({"ml", name}, Service{name, Selector::Parse(selector).value()});
  }

  // By pod or node, or under "" for one object. `shaped_for` is left as the answer's HPA.
  Values Read(const Subject& subject, const std::string& selector = "",
              const std::string& metric = "gpu_duty_cycle") {
    const absl::StatusOr<Answer> answer = fleet.AskAbout(subject, selector, metric);
    EXPECT_TRUE(IsOk(answer));
    shaped_for = answer.value_or(Answer()).hpa;
    Values values;
    for (const Item& item : answer.value_or(Answer()).items) {
      const std::string name =
          subject.IsEach() ? item.labels.at(subject.Is("Pod") ? "pod" : "node") : "";
      EXPECT_TRUE(values.emplace(name, item.value).second) << name << " is listed twice";
    }
    return values;
  }

  Fleet fleet;
  std::string shaped_for;
};

TEST_F(ObjectsTest, WithNoHpaEachPodHasItsOwnMeasurement) {
  EXPECT_EQ(Read(PodsWith("app=web")), (Values{{"web-0", 30}, {"web-1", 34}, {"web-2", 38}}));
  EXPECT_EQ(Read(PodsWith("app!=web"), "by=node"), (Values{{"api-0", 90}, {"api-1", 80}}));
  EXPECT_EQ(Read(PodsWith("")).size(), 5);
  EXPECT_EQ(Read(PodsWith("app=web"), "node=node-1"), (Values{{"web-2", 38}}));
  EXPECT_EQ(shaped_for, "");
}

TEST_F(ObjectsTest, APodsGpusAreAveragedUnderEveryName) {
  fleet.Report("api-0", "GPU-second", 60);
  for (const char* name : {"gpu_duty_cycle", "DCGM_FI_DEV_GPU_UTIL",
                           "kubernetes.io|container|accelerator|duty_cycle"}) {
    EXPECT_EQ(Read(PodsWith("app=api"), "", name), (Values{{"api-0", 75}, {"api-1", 80}}));
    EXPECT_EQ(Read(Named("Deployment", "web"), "", name), (Values{{"", 34}}));
  }
}

TEST_F(ObjectsTest, PodsThatHaveGoneOrAreGoingAreNeverListed) {
  fleet.DeletePod("web-0");
  fleet.PodNamed("web-1").terminating = true;
  EXPECT_EQ(Read(PodsWith("app=web")), (Values{{"web-2", 38}}));
  EXPECT_EQ(Read(PodsWith("")).size(), 3);
  AddHpa("web", PodsWith(""));
  EXPECT_THAT(Read(PodsWith("app=web")), ElementsAre(Pair("web-2", testing::_)));
}

TEST_F(ObjectsTest, AnObjectStandsForItsPods) {
  AddService("front", "app=api");
  EXPECT_EQ(Read(Named("Service", "front")), (Values{{"", 85}}));
  EXPECT_EQ(Read(Named("Pod", "web-2")), (Values{{"", 38}}));
  EXPECT_EQ(Read(Named("Namespace", "ml")), (Values{{"", 54}}));
  EXPECT_EQ(Read(Named("Deployment", "web"), "reduce=max"), (Values{{"", 38}}));
}

TEST_F(ObjectsTest, AnObjectOfAnotherNamespaceIsLikeOneThatDoesNotExist) {
  fleet.AddDeployment("secret", {77}, "other");
  fleet.options.cross_namespace_readers = {"ml"};
  EXPECT_TRUE(Fails(fleet.AskAbout(Named("Pod", "secret-0")), NotFound,
                    "namespace ml has no Pod \"secret-0\""));
  EXPECT_TRUE(Fails(fleet.AskAbout(Named("Deployment", "secret")), NotFound, "has no Deployment"));
  EXPECT_TRUE(
      Fails(fleet.AskAbout(PodsWith(""), "namespace=other"), NotFound, "have namespace: ml"));
}

TEST_F(ObjectsTest, WhatHasNoSuchMetricIsToldWhatToAskFor) {
  AddService("headless", "");
  EXPECT_TRUE(Fails(fleet.AskAbout(Named("Service", "headless")), NotFound, "has no selector"));
  EXPECT_TRUE(Fails(fleet.AskAbout(PodsWith("app=none")), NotFound, "with app=none"));
  EXPECT_TRUE(Fails(fleet.AskAbout(PodsWith(""), "", "queue_usage"), NotFound, "type: External"));
  EXPECT_TRUE(Fails(fleet.AskAbout(Named("Node", "node-0")), NotFound, "node_gpu_duty_cycle"));
  EXPECT_TRUE(Fails(fleet.AskAbout(Named("Ingress", "web")), NotFound, "type: Pods"));
  fleet.has_cluster = false;
  EXPECT_TRUE(Fails(fleet.AskAbout(PodsWith("app=web")), BadRequest, "needs a cluster"));
  EXPECT_EQ(Read(Named("Pod", "web-2")), (Values{{"", 38}}));
}

TEST_F(ObjectsTest, NodesAreChosenByNameOrByLabel) {
  for (const auto& [name, pool, duty] : {std::tuple("node-0", "a", 20), {"node-1", "b", 60}}) {
    fleet.state.SetNode(name, Node{.labels = {{"pool", pool}}});
    fleet.Report(name, std::string("GPU-") + name, duty, Measure::kNodeDutyCycle);
  }
  const Subject in_pool{{.kind = "Node"}, Selector::Parse("pool=b").value()};
  EXPECT_EQ(Read(in_pool, "", "node_gpu_duty_cycle"), (Values{{"node-1", 60}}));
  EXPECT_EQ(Read(Named("Node", "node-0"), "", "node_gpu_duty_cycle"), (Values{{"", 20}}));
}

TEST_F(ObjectsTest, PodsHpasAreToldApartByTheirWorkloadsSelectors) {
  AddHpa("web", PodsWith(""));
  AddHpa("api", PodsWith("")).name = "DCGM_FI_DEV_GPU_UTIL";
  EXPECT_EQ(Read(PodsWith("app=web")), (Values{{"web-0", 34}, {"web-1", 34}, {"web-2", 34}}));
  EXPECT_EQ(shaped_for, "web");
  EXPECT_EQ(Read(PodsWith("app=api"), "", "DCGM_FI_DEV_GPU_UTIL"),
            (Values{{"api-0", 85}, {"api-1", 85}}));
  EXPECT_EQ(Read(PodsWith("app=api")), (Values{{"api-0", 90}, {"api-1", 80}}));
  EXPECT_EQ(fleet.Ask().value().hpa, "");
}

TEST_F(ObjectsTest, APodThatIsSilentOrLoadingStillHasAnItem) {
  fleet.AddDeployment("chat", {90, std::nullopt, 100});
  fleet.PodNamed("chat-2").ready = false;
  fleet.PodNamed("chat-2").first_ready.reset();
  AddHpa("chat", PodsWith(""));
  EXPECT_EQ(Read(PodsWith("app=chat")), (Values{{"chat-0", 50}, {"chat-1", 50}, {"chat-2", 50}}));
}

TEST_F(ObjectsTest, ALeaderStandsForItsWorkersToo) {
  const WorkloadRef set{"leaderworkerset.x-k8s.io", "LeaderWorkerSet", "big"};
  const Labels::Pair group{"leaderworkerset.sigs.k8s.io/group-key", "g"};
  fleet.PodNamed("api-0").labels = {group, {"role", "leader"}};
  fleet.PodNamed("api-1").labels = {group};
  fleet.state.SetScale("ml", set, Scale{Selector::Parse("role=leader").value(), 1, 1});
  Hpa& hpa = fleet.AddHpa("big", TargetType::kAverageValue);
  hpa.target = set;
  hpa.metrics.front().source = MetricType::kPods;
  EXPECT_EQ(Read(PodsWith("role=leader")), (Values{{"api-0", 85}}));
}

TEST_F(ObjectsTest, OnePodStandsForItsWholeWorkload) {
  AddHpa("web", Named("Pod", "web-2"), TargetType::kValue);
  EXPECT_EQ(Read(Named("Pod", "web-2")), (Values{{"", 38}}));
  EXPECT_EQ(shaped_for, "web");
}

TEST_F(ObjectsTest, AnObjectsOneItemIsWhatItsTargetTypeDivides) {
  AddService("front", "app=web");
  for (const Subject& subject :
       {Named("Deployment", "web"), Named("Service", "front"), Named("Namespace", "any")}) {
    AddHpa("web", subject, TargetType::kValue);
    EXPECT_EQ(Read(subject), (Values{{"", 34}}));
    AddHpa("web", subject, TargetType::kAverageValue);
    EXPECT_EQ(Read(subject), (Values{{"", 3 * 34}}));
  }
}

TEST_F(ObjectsTest, AnHpaThatDescribesOtherPodsGetsThePlainAnswerEvenAtZero) {
  AddService("back", "app=api");
  for (const int replicas : {3, 0}) {
    fleet.SetScale("web", replicas, replicas);
    for (int i = replicas; i < 3; ++i) fleet.DeletePod(fmt::format("web-{}", i));
    for (const Subject& subject :
         {Named("Deployment", "api"), Named("Service", "back"), Named("Pod", "api-0")}) {
      AddHpa("web", subject, TargetType::kValue);
      EXPECT_GE(Read(subject).at(""), 85);
      EXPECT_EQ(shaped_for, "");
    }
  }
  AddService("front", "app=web");
  AddHpa("web", Named("Service", "front"), TargetType::kValue);
  EXPECT_EQ(Read(Named("Service", "front")), (Values{{"", 0}}));
}

TEST_F(ObjectsTest, TwoHpasThatDescribeOneObjectAreToldWhatToAdd) {
  AddHpa("web", Named("Namespace", "ml"));
  AddHpa("api", Named("Namespace", "ml"));
  EXPECT_TRUE(Fails(fleet.AskAbout(Named("Namespace", "ml")), Conflict, "deployment=web"));
}

}  // namespace

}  // namespace usage_adapter
