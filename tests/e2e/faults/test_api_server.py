"""Watches and reviews go wrong, each for an adapter of its own, all at the same time.

../test_api_server_restart.py restarts the API server itself.
"""

import re
import time
from contextlib import ExitStack, closing

import pytest

from faults.api_proxy import ACCESS_REVIEWS, POD_LIST, POD_WATCH, TOKEN_REVIEWS, ApiProxy
from faults.stand_ins import Yarn
from faults.support import AS_ADMINISTRATOR, NEVER, lasting_client, requests_with
from rig import manifests
from rig.adapter import Adapter
from rig.control_plane import FRONT_PROXY_NAME
from rig.metrics import metric_path
from rig.monitoring import Monitoring
from rig.namespace import Namespace
from rig.project import container_series
from rig.scenarios import begin, selected
from rig.waiting import at_least, contains, equals, stays, wait_for

SCENARIOS = []


def scenario(**limits):
    def register(function):
        function.limits = limits
        SCENARIOS.append(function)
        return function

    return register


class Scene:
    def __init__(self, stack, cluster, directory, limits):
        self.cluster = cluster
        self.namespace = Namespace(cluster, "faults")
        self.proxy = stack.enter_context(ApiProxy(cluster, directory))
        self.monitoring = stack.enter_context(Monitoring())
        self.queue = stack.enter_context(Yarn("hadoop"))
        sources = self.monitoring.config(interval="2s", maxAge=NEVER)["sources"]
        config = {"sources": [*sources, self.queue.source(maxAge=NEVER)], "limits": limits}
        self.adapter = Adapter(directory, config, self.proxy.kubeconfig)
        stack.callback(self.adapter.stop)
        self.adapter.launch()
        identity = cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME)
        self.front_proxy = lasting_client(self.adapter, identity)

    def play(self, steps):
        wait_for(lambda: self.adapter.ops.get("/readyz").status, equals(200), timeout=90)
        wait_for(lambda: self.read_queue().values, equals(["34"]))
        wait_for(lambda: self.proxy.count(POD_WATCH))
        steps(self)

    def read_queue(self, user="admin"):
        return self.front_proxy.get(self.queue.path, AS_ADMINISTRATOR | {"X-Remote-User": user})

    def read_queue_with(self, token):
        return self.adapter.client().get(self.queue.path, {"Authorization": f"Bearer {token}"})

    def read_pods(self):
        path = metric_path(selector="by=pod", namespace=self.namespace.name)
        return self.front_proxy.get(path, AS_ADMINISTRATOR)

    def wait_for_pods(self, *names, timeout=90):
        wait_for(lambda: sorted(self.read_pods().values_by("pod")), equals([*names]), timeout)

    def add_pod(self, name):
        self.namespace.create(manifests.pod(name))
        self.monitoring.project.hold(container_series(name, self.namespace.name), 34)

    def delete_pod(self, name):
        """Its GPU goes on being reported, so only the watch can tell."""
        self.cluster.api.delete(f"/api/v1/namespaces/{self.namespace.name}/pods/{name}")


@scenario(watchOutage="1s")
def expired_watch_gives_errors_until_pods_are_listed_again(scene):
    proxy = scene.proxy
    scene.add_pod("old")
    scene.wait_for_pods("old")
    began, lists = time.monotonic(), proxy.count(POD_LIST)

    proxy.faults = {POD_WATCH: proxy.expire, POD_LIST: proxy.fail}
    proxy.break_pod_watch()
    wait_for(lambda: proxy.count(POD_LIST), at_least(lists + 1))
    scene.delete_pod("old")
    scene.add_pod("new")

    wait_for(lambda: scene.read_pods().refusal(503), contains("watching pods"))
    assert time.monotonic() - began >= 1
    stays(lambda: scene.read_pods().status, 503, seconds=3)
    assert scene.read_queue().values == ["34"]
    assert scene.adapter.ops.get("/readyz").status == 200

    proxy.faults = {}
    assert wait_for(lambda: scene.read_pods().values_by("pod")) == {"new": "34"}


@scenario(watchOutage=NEVER)
def broken_watch_is_bridged_within_the_outage_limit(scene):
    proxy = scene.proxy
    scene.add_pod("old")
    scene.wait_for_pods("old")

    proxy.faults = {POD_WATCH: proxy.fail}
    proxy.break_pod_watch()
    wait_for(lambda: scene.adapter.process.log, contains("etcdserver"))
    scene.add_pod("young")
    assert scene.read_pods().values_by("pod") == {"old": "34"}

    proxy.faults = {}
    scene.wait_for_pods("old", "young")


@scenario()
def silent_watch_is_not_believed_for_ever(scene):
    scene.add_pod("old")
    scene.wait_for_pods("old")

    scene.proxy.mute_pod_watch()
    scene.delete_pod("old")
    scene.add_pod("new")

    scene.wait_for_pods("new", timeout=120)


@scenario(watchOutage=NEVER)
def throttled_list_waits_as_told_and_resumes_at_that_page(scene):
    proxy, asked = scene.proxy, []

    def throttle_third_page(request):
        proxy.faults.pop(POD_WATCH, None)
        asked.append((request.path, time.monotonic()))
        one_of_ours = f"limit=1&fieldSelector=metadata.namespace={scene.namespace.name}"
        request.path = re.sub(r"limit=\d+", one_of_ours, request.path)
        (proxy.throttle if len(asked) == 3 else proxy.forward)(request)

    for name in "abc":
        scene.add_pod(name)
    proxy.faults = {POD_WATCH: proxy.expire, POD_LIST: throttle_third_page}
    proxy.break_pod_watch()
    wait_for(lambda: len(asked), at_least(4))

    (third, refused_at), (again, repeated_at) = asked[2:4]
    assert "continue=" in third
    assert again == third
    assert repeated_at - refused_at >= 1
    scene.wait_for_pods("a", "b", "c")


@scenario(watchOutage=NEVER)
def throttled_watch_waits_as_told(scene):
    proxy, asked = scene.proxy, []

    def throttle_first(request):
        asked.append(time.monotonic())
        (proxy.throttle if len(asked) == 1 else proxy.forward)(request)

    proxy.faults = {POD_WATCH: throttle_first}
    proxy.break_pod_watch()
    wait_for(lambda: len(asked), at_least(2))

    assert asked[1] - asked[0] >= 1
    scene.add_pod("new")
    scene.wait_for_pods("new")


@scenario(authCacheTtl="0s")
def failed_review_admits_nobody(scene):
    proxy, token = scene.proxy, scene.cluster.adapter_token
    for reviews, name, read in [
        (ACCESS_REVIEWS, "SubjectAccessReview", scene.read_queue),
        (TOKEN_REVIEWS, "TokenReview", lambda: scene.read_queue_with(token)),
    ]:
        for fault in [proxy.fail, proxy.throttle, proxy.garble]:
            proxy.faults = {reviews: fault}
            assert name in read().refusal(503)

            proxy.faults = {}
            assert read().values == ["34"]


@scenario(authCacheTtl=NEVER)
def hung_reviews_delay_only_those_who_need_them(scene):
    proxy = scene.proxy
    proxy.faults = {ACCESS_REVIEWS: proxy.hang}
    newcomer = begin(scene.read_queue, "newcomer")
    wait_for(lambda: proxy.count(ACCESS_REVIEWS, "newcomer"))

    assert scene.read_queue().values == ["34"]
    assert scene.adapter.client().get("/readyz").status == 200
    assert "SubjectAccessReview" in newcomer.result().refusal(503)

    proxy.faults = {}
    assert scene.read_queue("newcomer").values == ["34"]


@scenario(authCacheTtl="0s")
def unknown_tokens_cannot_use_up_the_reviews_that_the_hpa_needs(scene):
    proxy = scene.proxy
    proxy.faults = {TOKEN_REVIEWS: proxy.hang}
    refused = requests_with(scene.adapter, 503)
    with ExitStack() as stack:
        client = scene.adapter.client()
        for number in range(300):  # More than may wait for a review.
            stranger = stack.enter_context(closing(client.connect()))
            stranger.request("GET", "/apis", headers={"Authorization": f"Bearer unknown-{number}"})
        wait_for(lambda: requests_with(scene.adapter, 503), at_least(refused + 1))

        assert scene.read_queue().values == ["34"]

    proxy.faults = {}
    token = scene.cluster.adapter_token
    wait_for(lambda: scene.read_queue_with(token).values, equals(["34"]), timeout=120)


@scenario(authCacheEntries=3, authCacheTtl=NEVER)
def verdict_is_dropped_only_past_the_caches_size(scene):
    def reviews_for(*users):
        before = scene.proxy.count(ACCESS_REVIEWS)
        assert all(scene.read_queue(user).values for user in users)
        return scene.proxy.count(ACCESS_REVIEWS) - before

    assert reviews_for("a", "b", "c", "a", "b", "c") == 3
    assert reviews_for("d", "b", "c") == 1
    assert reviews_for("a") == 1


@scenario(authCacheTtl="2s")
def verdict_is_dropped_only_past_its_time(scene):
    def reviews():
        assert scene.read_queue("alice").values == ["34"]
        return scene.proxy.count(ACCESS_REVIEWS, "alice")

    began = time.monotonic()
    wait_for(reviews, at_least(2))
    assert time.monotonic() - began >= 2


@pytest.fixture(scope="module")
def outcomes(request, cluster, tmp_path_factory):
    with ExitStack() as stack:
        futures = {}
        for steps in (case["steps"] for case in selected(request)):
            scene = Scene(stack, cluster, tmp_path_factory.mktemp("api-server"), steps.limits)
            futures[steps] = begin(scene.play, steps)
        yield futures


@pytest.mark.parametrize("steps", SCENARIOS)
def test_adapter(outcomes, steps):
    outcomes[steps].result()
