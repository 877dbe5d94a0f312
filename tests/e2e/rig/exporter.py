"""A stand-in for dcgm-exporter. Its rows follow the exporter's documentation and source."""

import gzip
import threading
from collections.abc import Callable
from typing import NamedTuple

from rig.kubelet import NODE
from rig.loopback import Server

GPU_UTIL = "DCGM_FI_DEV_GPU_UTIL"
ENGINE_ACTIVE = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
FB_USED, FB_FREE = "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_FB_FREE"
FB_RESERVED, FB_TOTAL = "DCGM_FI_DEV_FB_RESERVED", "DCGM_FI_DEV_FB_TOTAL"
GPU_UTIL_RATIO, ENGINE_RATIO = "DCGM_FI_DEV_GPU_UTIL_RATIO", "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO"

TEXT = "text/plain; version=0.0.4; charset=utf-8"
OPENMETRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8"

MEMORY_MIB, RESERVED_MIB = 16_000, 480


def gpu_labels(uuid, pod=None, namespace="default", node=NODE, **others):
    """With no `pod` the GPU is idle. A label of None is left out."""
    labels = {"gpu": "0", "UUID": uuid, "device": "nvidia0", "modelName": "Tesla T4"}
    workload = {"container": "server", "namespace": namespace, "pod": pod} if pod else {}
    labels |= {"Hostname": node} | workload | others
    return {name: value for name, value in labels.items() if value is not None}


def row(metric, value, labels):
    """One line of a scrape, with its newline."""
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = ",".join(f'{name}="{text.translate(escapes)}"' for name, text in labels.items())
    return f"{metric}{{{pairs}}} {value}\n"


def old_fields(duty_cycle, memory):
    """The default counters up to 4.8.4, for a whole GPU that has `memory` percent in use."""
    used = MEMORY_MIB * memory // 100
    # On real GPUs it is near GPU_UTIL. Here it is far off, so that reading it by mistake shows,
    # except at 100, where the adapter is meant to prefer it.
    engine = 1 if duty_cycle == 100 else duty_cycle / 200
    return {
        "DCGM_FI_DEV_GPU_TEMP": 61,
        GPU_UTIL: duty_cycle,
        ENGINE_ACTIVE: f"{engine:.6f}",
        FB_USED: used,
        FB_FREE: MEMORY_MIB - RESERVED_MIB - used,
        FB_RESERVED: RESERVED_MIB,
    }


def gke_fields(duty_cycle, memory):
    """GKE's managed exporter gives the total, and not what is reserved."""
    fields = old_fields(duty_cycle, memory) | {FB_TOTAL: MEMORY_MIB}
    del fields[FB_RESERVED]
    return fields


def whole_ratio_fields(duty_cycle, memory):
    """DCGM 4.6 takes the newer name in a counters file, but still gives a percentage."""
    fields = old_fields(duty_cycle, memory)
    fields[GPU_UTIL_RATIO] = fields.pop(GPU_UTIL)
    return fields


def new_fields(duty_cycle, memory):
    """The default counters from 4.9.0, in ratios and bytes."""
    old = old_fields(duty_cycle, memory)
    return {
        GPU_UTIL_RATIO: f"{duty_cycle / 100:.6f}",
        ENGINE_RATIO: old[ENGINE_ACTIVE],
        **{f"{name}_BYTES": old[name] << 20 for name in [FB_USED, FB_FREE, FB_RESERVED]},
        "DCGM_FI_DEV_FB_CAPACITY_BYTES": MEMORY_MIB << 20,
    }


class Release(NamedTuple):
    """How one version of the exporter, with its counters file, words a GPU."""

    fields: Callable[[int, int], dict] = old_fields
    host_label: str = "Hostname"
    lower_case: bool = False  # Azure's Prometheus may return the labels' names so.

    def spell(self, labels):
        names = {name: self.host_label if name == "Hostname" else name for name in labels}
        return {new.lower() if self.lower_case else new: labels[old] for old, new in names.items()}

    def gpu_rows(self, uuid, duty_cycle, pod=None, namespace="default", memory=25, **labels):
        labels = self.spell(gpu_labels(uuid, pod, namespace, **labels))
        fields = self.fields(duty_cycle, memory)
        return "".join(row(metric, value, labels) for metric, value in fields.items())


gpu_rows = Release().gpu_rows


def dcgm_source(*exporters, **settings):
    """An entry of an adapter's `sources`. A setting of None is left out."""
    source = {
        "name": "gpus",
        "type": "dcgm",
        "urls": [exporter.url for exporter in exporters] or None,
        # `timeout` may not pass `interval`, so a test that polls often must allow for lost scrapes.
        "interval": "30s",
        "timeout": settings.get("interval", "30s"),
        "maxAge": "60s",
        **settings,
    }
    return {key: value for key, value in source.items() if value is not None}


class Exporter(Server):
    """Serves for the length of a `with` block. Tests change the public attributes meanwhile."""

    def __init__(self, page="", tls=None):
        super().__init__(self._respond, tls)
        self.url = f"{'https' if tls else 'http'}://{self.address}/metrics"
        self.page = page  # The text, or a function that gives it.
        self.status = 200
        self.content_type = TEXT
        self.gzip = False
        self.lost_bytes = 0  # Left off the end of the body,
        self.declares_length = True  # which a Content-Length gives away,
        self.chunked = False  # as does a missing last chunk.
        self.reframed = False  # But a proxy may frame what is left as if it were whole.
        self.hangs = False  # Takes requests and never answers.
        self.requests = []
        self._closed = threading.Event()

    def __exit__(self, *_):
        self._closed.set()
        super().__exit__()

    def _respond(self, request):
        self.requests.append(request)
        request.close_connection = True  # An open one would outlive the `with` block.
        if self.hangs:
            self._closed.wait()
            return
        body = (self.page() if callable(self.page) else self.page).encode()
        request.send_response(self.status)
        request.send_header("Connection", "close")
        request.send_header("Content-Type", self.content_type)
        if self.gzip:
            body = gzip.compress(body, compresslevel=0)  # So that `lost_bytes` can aim at a row.
            request.send_header("Content-Encoding", "gzip")
        sent = body[: len(body) - self.lost_bytes]
        whole = sent if self.reframed else body
        if self.chunked:
            request.send_header("Transfer-Encoding", "chunked")
            sent = b"%x\r\n%b\r\n" % (len(sent), sent) + (b"0\r\n\r\n" if sent == whole else b"")
        elif self.declares_length:
            request.send_header("Content-Length", len(whole))
        request.end_headers()
        request.wfile.write(sent)
