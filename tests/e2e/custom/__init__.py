"""custom.metrics.k8s.io, through the real API server."""
