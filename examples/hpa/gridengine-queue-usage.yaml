# Adds execution-host pods until jobs fill at most 80% of the usable slots of all.q.
# Each pod adds slots to the queue, and so lowers the percentage.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: execd
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: execd
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: queue_usage
          selector:
            matchLabels:
              queue: all.q
              hpa: execd # This tells its request from other HPAs'.
        target:
          type: Value
          value: 80
  behavior:
    # Removing an execution host kills its jobs, so go slowly.
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
