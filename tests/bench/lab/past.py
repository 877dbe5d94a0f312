"""A made-up month, as the files that `history import` and `report shares` read."""

import math
import random

from grid.records import DAY, HEADER, NOW, Job
from lab.program import program
from lab.usage import measured_run

MINUTE, HOUR, MONTH = 60, 3600, 30 * DAY
START, END = NOW - MONTH, NOW
PERIOD = ["--from", START, "--to", END, "--timezone", "UTC"]

GPU = "GPU-5d1c7a3e-83b4-4f0e-a9d1-{:012x}"
POD_COLUMNS = "time,metric,value,seconds,namespace,workload,pod,container,node,gpu,model\n"


def adapter(*arguments):
    return measured_run([program(), *arguments])


def write(file, lines):
    with file.open("w") as output:
        output.writelines(lines)
    return file


def import_afresh(file):
    """Into the history of the same name."""
    history = file.with_suffix(".db")
    for part in file.parent.glob(f"{history.name}*"):
        part.unlink()
    return adapter("history", "import", file, "--history", history)


def export(file):
    """From the history of the same name, into a file whose name ends in -export.csv."""
    exported(file).unlink(missing_ok=True)
    return adapter("history", "export", exported(file), "--history", file.with_suffix(".db"))


def exported(file):
    return file.with_name(f"{file.stem}-export.csv")


def history_of(file, lines):
    import_afresh(write(file, lines))
    return file.with_suffix(".db")


def count_rows(file):
    with file.open("rb") as lines:
        return sum(1 for _ in lines) - 1


def queues(count, step=HOUR, seconds=MONTH):
    """A daily wave under noise, in the order of polling. The history keeps thousandths."""
    chance = random.Random(1)
    phases = [chance.uniform(0, math.tau) for _ in range(count)]
    yield "time,metric,value,queue\n"
    for moment in range(START, START + seconds, step):
        angle, head = moment / DAY * math.tau, f"{moment},queue_usage_of_guarantee"
        for queue, phase in enumerate(phases):
            value = 55 + 45 * math.sin(angle + phase) + 20 * chance.random()
            yield f"{head},{value:.3f},root.q{queue}\n"


def preemptions(count):
    """The running totals of each queue, four times a day."""
    chance, totals = random.Random(1), [0] * count
    yield "time,metric,value,queue\n"
    for moment in range(START, END + 1, 6 * HOUR):
        for queue in range(count):
            totals[queue] += chance.randrange(5)
            for amount, each in [("containers", 1), ("mb", 2048), ("vcores", 2)]:
                yield f"{moment},queue_preempted_{amount},{totals[queue] * each},root.q{queue}\n"


def pods(count, workloads=None, start=START):
    """They hold one GPU in turn. With no number of `workloads`, each is a Job of its own."""
    chance = random.Random(1)
    yield POD_COLUMNS
    for pod in range(count):
        began, ended = (start + MONTH * each // count for each in [pod, pod + 1])
        name = f"server-{pod % workloads}" if workloads else f"training-{pod}"
        workload = f"{'Deployment' if workloads else 'Job'}/{name}"
        labels = f"ml,{workload},{name}-{pod:06x},main,node-0,{GPU.format(0)},NVIDIA L4"
        yield f"{began},gpu_duty_cycle,{chance.randrange(101)},{ended - began},{labels}\n"


def gpus(count, step):
    """Each has one pod for the whole month, and five pods make a Deployment."""
    chance = random.Random(1)
    yield POD_COLUMNS
    for gpu in range(count):
        name = f"server-{gpu // 5}"
        labels = f"ml,Deployment/{name},{name}-{gpu},main,node-{gpu},{GPU.format(gpu)},NVIDIA L4"
        for moment in range(START, END, step):
            yield f"{moment},gpu_duty_cycle,{chance.randrange(101)},{step},{labels}\n"


def hpas(count, step=6 * HOUR):
    """Every series that `serve` keeps of an HPA. A tenth of the steps are in trouble."""
    chance = random.Random(1)
    yield "time,seconds,namespace,hpa,workload,metric,value,hpa_metric,hpa_state,hpa_why\n"
    for hpa in range(count):
        for moment in range(START, END, step):
            head = f"{moment},{step},team-{hpa // 100},server-{hpa},Deployment/server-{hpa}"
            replicas, measured = chance.randint(1, 10), chance.randrange(101)
            for name in ["replicas", "ready_replicas"]:
                yield f"{head},hpa_{name},{replicas},,,\n"
            figures = {"target": 60, "measured": measured, "load": measured * replicas}
            figures["wanted_replicas"] = math.ceil(figures["load"] / figures["target"])
            for name, value in figures.items():
                yield f"{head},hpa_{name},{value},gpu_duty_cycle,,\n"
            state = "at-max,it may have no more than 10 replicas" if replicas == 10 else "ok,"
            yield f"{head},hpa_state,1,gpu_duty_cycle,{state}\n"


def accounting(users):
    """Each runs a job a day."""
    chance = random.Random(1)
    yield HEADER
    for number in range(users * MONTH // DAY):
        end = START + HOUR + (MONTH - HOUR) * number * DAY // (users * MONTH)
        user, cpu = f"user{number % users}", HOUR * chance.random()
        yield Job(user=user, number=number + 1, end=end, seconds=HOUR, cpu=cpu).classic()
