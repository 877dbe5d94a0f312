# Keeps the GPUs of the Deployment `inference` 50% busy on average. It needs no selector: the
# adapter finds the pods through the HPA that KEDA makes. For another Deployment, in this namespace
# or any other, copy it and change the two names `inference`.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: inference
  namespace: default
spec:
  scaleTargetRef:
    name: inference
  minReplicaCount: 1 # With no pod, there is no GPU to measure.
  maxReplicaCount: 10
  triggers:
    - type: external
      metadata:
        scalerAddress: usage-adapter.usage-adapter.svc:9090
        metric: gpu_duty_cycle
        target: "50"
      authenticationRef:
        kind: ClusterTriggerAuthentication
        name: usage-adapter
