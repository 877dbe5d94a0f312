# Adds NodeManager pods until the queue root.b uses at most 70% of the most that it may, in
# whichever of memory and vCores is scarcer. Each pod adds capacity to the queue, and so lowers
# the percentage.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: nodemanager
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: nodemanager
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: queue_usage
          selector:
            matchLabels:
              queue: root.b
              partition: default # The one that these pods join.
              hpa: nodemanager # This tells its request from other HPAs'.
        target:
          type: Value
          value: 70
  behavior:
    # Removing a NodeManager kills its containers, so go slowly.
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
