# Keeps two requests waiting at each vLLM server, on average. The metric is perPod, so the adapter
# finds the pods through scaleTargetRef, and new pods do not count until they are warm.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: vllm
  namespace: default
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: vllm
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric:
          name: custom_vllm_waiting
          # This tells its request from those of the namespace's other HPAs.
          selector:
            matchLabels:
              deployment: vllm
        target:
          type: AverageValue
          averageValue: 2
