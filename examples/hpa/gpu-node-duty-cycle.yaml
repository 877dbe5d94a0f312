# For time-shared or MPS GPUs, which GKE reports only by node. The metric is one mean over the pool's
# GPUs, whoever uses them, so the pool must be this workload's alone.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: renderer
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: renderer
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric:
          name: node_gpu_duty_cycle
          selector:
            matchLabels:
              label.cloud.google.com/gke-nodepool: renderer # A label of the nodes.
              hpa: renderer # This tells its request from other HPAs'.
        target:
          type: Value
          value: 70
