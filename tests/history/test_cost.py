"""`report gpus` as a bill: who is charged for a GPU, at what price, and in which row."""

import random
from collections import Counter, defaultdict

import pytest

from harness.history import DAY, HOUR, MINUTE, MONDAY, period, read_csv, write_csv
from pages import charts, page_table, text_table

TEN_HOURS = period(MONDAY, 10 * HOUR)
A100, T4 = "NVIDIA A100-SXM4-40GB", "Tesla T4"
NO_POD = "(no pod)"
GROUPINGS = ["namespace", "workload", "node", "model", "label.team"]


def sample(metric, value, first_hour=0, hours=10, **labels):
    time = MONDAY + first_hour * HOUR
    return {"time": time, "seconds": hours * HOUR, "metric": metric, "value": value, **labels}


def held(pod, gpu, value, *span, namespace="ml", team="", **labels):
    labels |= {"namespace": namespace, "pod": pod, "gpu": gpu, "label.team": team}
    return sample("gpu_duty_cycle", value, *span, **labels)


def installed(gpu, value, *span, node="n1", **labels):
    return sample("node_gpu_duty_cycle", value, *span, gpu=gpu, node=node, **labels)


def bill(history, *rows, flags=()):
    return history.load(write_csv(rows)).report("gpus", *TEN_HOURS, *flags)


def figures(report, *names, by="workload"):
    return {row[by]: tuple(row[name] for name in names) for row in report["rows"]}


def hours(report, by="workload"):
    return figures(report, "gpu_hours", "idle_gpu_hours", by=by)


@pytest.fixture
def fleet(history):
    """50 GPU-hours, of which 29 were idle, and 20 more that nothing measured."""
    a100, t4 = {"node": "n1", "model": A100}, {"node": "n2", "model": T4}
    rows = [
        held("chat-1", "GPU-a", 80, deployment="chat", team="search", **a100),
        held("chat-2", "GPU-b", 60, deployment="chat", team="search", **a100),
        held("notebook", "GPU-c", 10, team="vision", **t4),
        held("rank", "GPU-d", 60, namespace="ads", **t4),
        installed("GPU-a", 80, **a100),
        installed("GPU-e", 0, **t4),
        sample("gpus_without_data", 2, namespace="ads", pod="silent", node="n3"),
    ]
    return history.load(write_csv(rows))


@pytest.mark.parametrize(
    ("share", "values", "mean"),
    [
        ("own", [10, 80], 90),
        ("own", [40, 40], 80),
        ("own", [70, 60], 100),
        ("device", [40, 40], 40),
        ("device", [38, 42], 40),
        ("", [10, 80], 90),
        ("", [40, 40], 40),
    ],
)
def test_pods_shares_of_a_gpu_add_and_its_repeated_figure_does_not(history, share, values, mean):
    pods = [
        held(f"web-{number}", "GPU-a", value, deployment="web", gpu_share=share)
        for number, value in enumerate(values)
    ]

    report = bill(history, *pods)

    assert figures(report, "mean", "peak", "gpu_hours") == {"Deployment/web": (mean, mean, 10)}


def test_each_sharer_pays_for_its_own_work_and_an_equal_part_of_the_rest(history):
    pods = [held("a", "GPU-a", 10, gpu_share="own"), held("b", "GPU-a", 70, gpu_share="own")]

    assert hours(bill(history, *pods)) == {"Pod/a": (2, 1), "Pod/b": (8, 1)}
    assert hours(history.report("gpus", *TEN_HOURS, "-l", "pod=a")) == {"Pod/a": (2, 1)}


def test_a_gpu_that_two_sources_measure_counts_once(history):
    report = bill(history, *(held("a", "GPU-a", 40, source=name) for name in ["dcgm", "gke"]))

    assert hours(report) == {"Pod/a": (10, 6)}


@pytest.mark.parametrize(("gpu", "gpu_hours"), [("GPU-a", 10), ("0", 20)])
def test_a_shared_gpu_counts_once_only_if_it_has_a_uuid(history, gpu, gpu_hours):
    report = bill(history, *(held(pod, gpu, 40, node="n1") for pod in "ab"))

    assert report["total"]["gpu_hours"] == gpu_hours


def test_a_mig_instance_counts_for_its_part_of_the_gpu(history):
    sevenths = [held(f"s{n}", f"GPU-a/{n}", 20, deployment="small", gpu_slices=1) for n in range(7)]

    report = bill(
        history,
        *sevenths,
        held("mixed", "GPU-b/1", 90, gpu_slices=4, model=A100),
        held("mixed", "GPU-b/5", 20, gpu_slices=3, model=A100),
        held("half", "GPU-c/1", 50, gpu_slices=2, model="NVIDIA A30"),
    )

    assert figures(report, "gpu_hours", "mean") == {
        "Deployment/small": (10, 20),
        "Pod/mixed": (10, 60),
        "Pod/half": (5, 50),
    }
    assert "MIG" not in str(report["notes"])


def test_an_instance_of_unknown_size_counts_as_one_slice_with_a_note(history):
    report = bill(history, *(held("a", f"GPU-a/{number}", 20) for number in range(7)))

    assert hours(report) == {"Pod/a": (10, 8)}
    assert "MIG" in str(report["notes"])


def test_a_gpu_has_a_row_of_its_own_only_while_no_pod_holds_it(history):
    report = bill(
        history,
        installed("GPU-a", 0, 0, 3),
        installed("GPU-a", 50, 3, 4),
        installed("GPU-a", 0, 7, 3),
        held("a", "GPU-a", 50, 3, 4, node="n1"),
    )

    assert hours(report) == {"Pod/a": (4, 2), NO_POD: (6, 6)}
    on_node = history.report("gpus", *TEN_HOURS, "-l", "node=n1")
    assert hours(on_node) == hours(report)


def test_gpus_held_with_no_data_are_neither_idle_nor_busy(history):
    report = bill(
        history,
        held("a", "GPU-a", 50, 0, 4),
        sample("gpus_without_data", 1, 4, 6, namespace="ml", pod="a"),
        sample("gpus_without_data", 2, namespace="ml", pod="silent"),
        flags=["--price", "2"],
    )

    assert figures(report, "no_data_gpu_hours", "gpu_hours", "mean", "coverage", "cost") == {
        "Pod/a": (6, 4, 50, 40, 8),
        "Pod/silent": (20, 0, None, 0, None),
    }
    assert report["total"]["no_data_gpu_hours"] == 26
    assert "no source had samples" in str(report["notes"])


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("namespace", {"ml": (30, 15), "ads": (10, 4), NO_POD: (10, 10)}),
        (
            "workload",
            {
                "Deployment/chat": (20, 6),
                "Pod/notebook": (10, 9),
                "Pod/rank": (10, 4),
                "Pod/silent": (0, 0),
                NO_POD: (10, 10),
            },
        ),
        ("node", {"n1": (20, 6), "n2": (30, 23), "n3": (0, 0)}),
        ("model", {A100: (20, 6), T4: (30, 23), "": (0, 0)}),
        ("label.team", {"search": (20, 6), "vision": (10, 9), "": (10, 4), NO_POD: (10, 10)}),
    ],
)
def test_each_grouping_has_the_same_total(fleet, by, expected):
    flags = [*TEN_HOURS, "-l", f"by={by}", "--price", "A100=3", "--price", "0.5"]

    report = fleet.report("gpus", *flags)

    assert hours(report, by) == expected
    assert report["total"] == {
        "mean": 42,
        "gpu_hours": 50,
        "idle_gpu_hours": 29,
        "no_data_gpu_hours": 20,
        "cost": 20 * 3 + 30 * 0.5,
        "idle_cost": 6 * 3 + 23 * 0.5,
    }
    for form, table in {"table": text_table, "html": page_table}.items():
        total = table(fleet.output("report", "gpus", *flags, "-o", form))[-1]
        assert next(iter(total.values())) == "TOTAL"
        assert (total["GPU-HOURS"], total["COST"], total["IDLE COST"]) == ("50.0", "75.00", "29.50")


def test_a_free_gpu_is_set_apart_only_by_a_key_that_needs_a_pod(fleet):
    def on_n2(other):
        rows = fleet.report("gpus", *TEN_HOURS, "-l", f"by in (node,{other})")["rows"]
        return {row[other]: row["gpu_hours"] for row in rows if row["node"] == "n2"}

    assert on_n2("model") == {T4: 30}
    assert on_n2("namespace") == {"ml": 10, "ads": 10, NO_POD: 10}


def test_a_label_selects_as_well_as_groups(fleet):
    report = fleet.report("gpus", *TEN_HOURS, "-l", "label.team in (search,vision),by=node")

    assert hours(report, "node") == {"n1": (20, 6), "n2": (10, 9)}


def test_a_label_that_was_not_recorded_is_pointed_out(fleet):
    report = fleet.report("gpus", *TEN_HOURS, "-l", "by=label.owner")

    assert "history.labels" in str(report["notes"])


@pytest.mark.parametrize(
    ("prices", "chat", "notebook"),
    [
        (["2.5"], (50, 15), (25, 22.5)),
        (["0"], (0, 0), (0, 0)),
        ([f"{A100}=4", f"{T4}=0.35"], (80, 24), (3.5, 3.15)),
        (["1", "a100=4"], (80, 24), (10, 9)),
        (["A100=4", "A100-SXM4-40GB=3", "1"], (60, 18), (10, 9)),
        (["A10=9", "1"], (20, 6), (10, 9)),
    ],
)
def test_a_gpu_costs_the_price_that_names_its_model_best(fleet, prices, chat, notebook):
    flags = [*TEN_HOURS, *(f"--price={price}" for price in prices)]

    found = figures(fleet.report("gpus", *flags), "cost", "idle_cost")

    assert (found["Deployment/chat"], found["Pod/notebook"]) == (chat, notebook)


def test_a_model_with_no_price_is_named_and_never_costs_0(fleet):
    flags = [*TEN_HOURS, "--price", "A100=3", "--price", "H100=9"]

    report = fleet.report("gpus", *flags)

    costs = figures(report, "cost", "idle_cost")
    assert (costs["Deployment/chat"], costs["Pod/notebook"]) == ((60, 18), (None, None))
    assert (report["total"]["cost"], report["total"]["idle_cost"]) == (None, None)
    assert f"no price for {T4}" in str(report["notes"])
    assert "H100 matches no GPU" in str(report["notes"])
    mixed = fleet.report("gpus", *flags, "-l", "by=namespace")
    assert figures(mixed, "cost", by="namespace")["ml"] == (None,)
    result = fleet.run("report", "gpus", *flags, "-o", "csv")
    cells = {row["workload"]: row["cost"] for row in read_csv(result.stdout)}
    assert (cells["Deployment/chat"], cells["Pod/notebook"]) == ("60.00", "")
    assert T4 in result.stderr


def test_without_a_price_there_is_no_cost(fleet):
    for form in ["json", "csv", "table"]:
        text = fleet.output("report", "gpus", *TEN_HOURS, "-l", "namespace=ml", "-o", form)
        assert "cost" not in text.lower()


def test_a_price_or_a_grouping_that_cannot_be_read_is_refused(fleet):
    def refusal(*flags):
        return fleet.refusal("report", "gpus", *TEN_HOURS, *flags, code=2)

    for price in ["cheap", "-1", "$2", "2,5", "nan", "inf", "1e99", "A100=", "=2", "A100=-1"]:
        assert price in refusal(f"--price={price}")
    assert "two prices" in refusal("--price=1", "--price=2")
    assert "two prices" in refusal("--price=A100=1", "--price=a100=2")
    for selector in ["by=team", "by=label.", "by!=node"]:
        assert "label.KEY" in refusal("-l", selector)


def test_top_gives_the_most_idle_first_and_the_total_of_all(fleet):
    report = fleet.report("gpus", *TEN_HOURS, "--top", "3")

    assert list(hours(report)) == [NO_POD, "Pod/notebook", "Deployment/chat"]
    assert report["total"]["gpu_hours"] == 50
    assert "3 of 5" in str(report["notes"])


def test_with_prices_top_goes_by_idle_cost_and_keeps_what_has_no_price(fleet):
    def top(*prices):
        flags = [f"--price={price}" for price in prices]
        return list(hours(fleet.report("gpus", *TEN_HOURS, "--top", "2", *flags)))

    assert top("A100=3", "T4=0.5") == ["Deployment/chat", NO_POD]
    assert top("A100=3") == [NO_POD, "Pod/notebook"]


def test_the_chart_shows_the_gpus_held_and_their_busy_part(history):
    later = [held(f"web-{n}", f"GPU-{n}", 50, 5, 3, deployment="web") for n in range(1, 6)]
    history.load(write_csv([held("web-0", "GPU-0", 50, 0, 8, deployment="web"), *later]))

    [chart] = charts(history.output("report", "gpus", *TEN_HOURS, "-o", "html"))

    parts = [0.251, 0.651, 0.901]
    assert [chart.at("behind", part) for part in parts] == [1, 6, None]
    assert [chart.at("values", part) for part in parts] == [0.5, 3, None]


class RandomFleet:
    """GPUs that pods share and hand over around a midnight, written down minute by minute."""

    START, MINUTES = MONDAY + DAY - 2 * HOUR, 240
    PRICES = {A100: 3, T4: 0.5}

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.rows = []
        self._users = defaultdict(list)  # By minute and GPU.
        for number in range(6):
            self._add_gpu(number)

    def _add_gpu(self, number):
        pick = self._random.choice
        gpu = {"gpu": f"GPU-{number}", "node": f"n{number % 3}", "model": pick([A100, T4])}
        if number % 3 == 2:
            gpu |= {"gpu": f"GPU-{number}/1", "gpu_slices": pick([1, 2, 4]), "model": A100}
        for start, end in self._stretches(2):
            self._add("node_gpu_duty_cycle", start, end, gpu)
        for seat in range(3):
            for start, end in self._stretches(3):
                pod = {
                    "namespace": pick(["ml", "ads"]),
                    "workload": pick(["Deployment/web", "Job/train"]),
                    "pod": f"pod-{number}-{seat}-{start}",
                    "label.team": pick(["search", "vision", ""]),
                    "gpu_share": ["own", "device"][number % 2],
                }
                self._add("gpu_duty_cycle", start, end, gpu | pod)

    def _stretches(self, count, start=0, end=MINUTES):
        """Each begins where the last ended, and some are left out."""
        cuts = [start, *sorted(self._random.choices(range(start, end), k=count - 1)), end]
        pairs = zip(cuts, cuts[1:], strict=False)
        return [(a, b) for a, b in pairs if a < b and self._random.random() < 0.65]

    def _add(self, metric, start, end, labels):
        for first, last in self._stretches(4, start, end):
            value = self._random.randint(0, 33 if labels.get("gpu_share") == "own" else 100)
            span = {"time": self.START + first * MINUTE, "seconds": (last - first) * MINUTE}
            self.rows.append(labels | span | {"metric": metric, "value": value})
            for minute in range(first, last):
                self._users[minute, labels["gpu"]].append(self.rows[-1])

    def bill(self, by, minutes, **selected):
        """What each row's GPU-minutes come to, one at a time."""
        rows = defaultdict(Counter)
        for (minute, _), users in self._users.items():
            payers = [user for user in users if "pod" in user] or users
            work = [
                payer["value"] / 100 / (1 if payer.get("gpu_share") == "own" else len(payers))
                for payer in payers
            ]
            idle = (1 - sum(work)) / len(payers)
            for payer, busy in zip(payers, work, strict=True):
                if minute not in minutes or not selected.items() <= payer.items():
                    continue
                size, price = payer.get("gpu_slices", 7) / 7 / 60, self.PRICES[payer["model"]]
                name = payer.get(by, NO_POD)
                rows[payer.get("namespace", "") if by == "workload" else "", name].update(
                    gpu_hours=size * (busy + idle),
                    idle_gpu_hours=size * idle,
                    cost=price * size * (busy + idle),
                    idle_cost=price * size * idle,
                )
        return rows


@pytest.mark.parametrize("seed", range(5))
def test_a_random_fleets_bill_is_the_sum_of_its_minutes(history, seed):
    fleet = RandomFleet(seed)
    history.load(write_csv(fleet.rows))
    minutes = range(7 * seed, fleet.MINUTES - 11 * seed)
    flags = period(fleet.START + minutes.start * MINUTE, len(minutes) * MINUTE)
    flags += [f"--price={model}={price}" for model, price in fleet.PRICES.items()]

    questions = [(by, {}) for by in GROUPINGS]
    questions += [("node", {"namespace": "ml"}), ("workload", {"node": "n1"})]
    for by, selected in questions:
        selector = ",".join(f"{key}={value}" for key, value in (selected | {"by": by}).items())
        rows = history.report("gpus", *flags, "-l", selector)["rows"]

        found = {(row["namespace"] if by == "workload" else "", row[by]): row for row in rows}
        expected = fleet.bill(by, minutes, **selected)
        assert found.keys() == expected.keys(), selector
        for name, amounts in expected.items():
            row = found[name]
            assert {key: row[key] for key in amounts} == pytest.approx(dict(amounts), abs=0.0051)
            mean = 100 * (1 - amounts["idle_gpu_hours"] / amounts["gpu_hours"])
            assert row["mean"] == pytest.approx(mean, abs=0.501), (selector, name)
