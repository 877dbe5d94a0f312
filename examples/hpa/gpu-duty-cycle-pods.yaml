# Keeps the GPUs of the Deployment `chat` 50% busy on average. A Pods request names its own pods, so
# it needs no selector. The chart must be installed with apiService.custom=true.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: chat
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: chat
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: Pods
      pods:
        metric:
          name: gpu_duty_cycle
        target:
          type: AverageValue
          averageValue: 50
