"""What the end-to-end tests and the demo put around the adapter, all of it on loopback.

Real: etcd, kube-apiserver, kube-controller-manager and kubectl (`control_plane`).
Stand-ins: the kubelet and scheduler (`kubelet`), Cloud Monitoring (`monitoring`), Google's
metadata and token servers (`google_identity`), YARN (`resource_manager`), LLM servers
(`model_server`), and GPUs under load (`load`).
"""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
