# One helper, such as a data loader, for each 4 GPUs that Workloads wait for in the ClusterQueue
# `training`. A Workload that is too big ever to fit waits too, so keep maxReplicas modest.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: loader
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: loader
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric:
          name: queue_pending_gpus
          selector:
            matchLabels:
              queue: training
        target:
          type: AverageValue
          averageValue: 4
