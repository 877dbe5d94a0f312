# The adapter's config for the HPAs in this folder. With Helm: --set-file config=config.yaml
sources:
  - name: prom
    type: prometheus
    url: http://prometheus-operated.monitoring:9090
  - name: gke
    type: cloud-monitoring

metrics:
  - name: custom_vllm_waiting
    description: Requests that wait in a vLLM server
    source: prom
    query: vllm:num_requests_waiting
    unit: count
    perPod: true

  - name: custom_pubsub_backlog
    description: Messages of a subscription that are not acknowledged yet
    source: gke
    filter: &backlog >-
      metric.type = "pubsub.googleapis.com/subscription/num_undelivered_messages"
      AND resource.labels.subscription_id = "jobs"
    unit: count

  - name: custom_pubsub_fullness
    description: That backlog, as a percentage of 1,000 messages
    source: gke
    filter: *backlog
    unit: count
    capacity: 1000
