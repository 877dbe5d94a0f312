"""NVIDIA's published output, from ../shared/samples. Each test runs with LF and with CRLF."""

import pytest

from rig import REPOSITORY
from rig.asking import refusal, value, values_by
from rig.exporter import GPU_UTIL
from rig.metrics import NODE_DUTY_CYCLE

SAMPLES = REPOSITORY.parent / "shared/samples/dcgm"


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def sample(request):
    if not SAMPLES.is_dir():
        pytest.skip(f"{SAMPLES} is absent")
    return lambda name: (SAMPLES / name).read_text().replace("\n", request.param)


def test_a100_under_mig(scraping, sample):
    """https://github.com/NVIDIA/dcgm-exporter/issues/216"""
    adapter = scraping(sample("a100_mig.prom"))

    [(gpu, duty_cycle)] = values_by(adapter, "gpu", NODE_DUTY_CYCLE).items()

    assert (gpu.endswith("/13"), duty_cycle) == (True, "100")
    assert values_by(adapter, "node", NODE_DUTY_CYCLE) == {"ub20-a100-k8s": "100"}


def test_idle_gpu_with_a_sentinel(scraping, sample):
    """The excerpt has no duty cycle, so one of its rows is then renamed to be one."""
    page = sample("k8s_idle_sentinel.prom")
    with_duty_cycle = page.replace("DCGM_FI_DEV_SM_CLOCK", GPU_UTIL).replace("} 139", "} 39")

    assert refusal(scraping(page), NODE_DUTY_CYCLE)
    assert refusal(scraping(page.replace("DCGM_FI_DEV_MEMORY_TEMP", GPU_UTIL)), NODE_DUTY_CYCLE)
    assert value(scraping(with_duty_cycle), NODE_DUTY_CYCLE) == "39"
    assert refusal(scraping(with_duty_cycle))  # Its pod label is empty.
