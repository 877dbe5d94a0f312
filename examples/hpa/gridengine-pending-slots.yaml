# Runs at least one execution-host pod of 8 slots for each 8 slots that jobs are waiting for.
# Nothing is pending once they run, so the second metric keeps the pods that are in use: the HPA
# follows whichever asks for more.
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
          name: queue_pending_slots
        target:
          type: AverageValue
          averageValue: 8
    - type: External
      external:
        metric:
          name: queue_usage # Of the whole cell.
          selector:
            matchLabels:
              hpa: execd # This tells its request from other HPAs'.
        target:
          type: Value
          value: 80
  behavior:
    # Removing an execution host kills its jobs, so go slowly.
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
