# Generated from charts/usage-adapter by scripts/render-manifests.sh.
sources:
  - name: gke
    type: cloud-monitoring
  - name: models
    type: inference
