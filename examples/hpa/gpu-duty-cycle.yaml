# Keeps the GPUs of the StatefulSet `inference` 50% busy on average.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: inference
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: inference
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric:
          name: kubernetes.io|container|accelerator|duty_cycle
          # This tells its request from those of the namespace's other HPAs.
          selector:
            matchLabels:
              statefulset: inference
        target:
          type: AverageValue
          averageValue: 50
