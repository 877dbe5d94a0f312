# Keeps the GPUs of the Deployment `embeddings` 60% busy on average, with a Value target. It scales
# as an AverageValue does, because the adapter shapes its answer to the HPA's target type.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: embeddings
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: embeddings
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric:
          name: gpu_duty_cycle
          # This tells its request from those of the namespace's other HPAs.
          selector:
            matchLabels:
              deployment: embeddings
        target:
          type: Value
          value: 60
