# vLLM on GKE, with an L4 for each replica, scaled to keep 16 requests in flight at each. The chart's
# default config is enough. This has not been run on GKE or with a real vLLM.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
  namespace: default
spec:
  # There is no `replicas`, or each `kubectl apply` would undo the HPA's work.
  selector:
    matchLabels:
      app: vllm
  template:
    metadata:
      labels:
        app: vllm
    spec:
      nodeSelector:
        cloud.google.com/gke-accelerator: nvidia-l4
      # The Service below would otherwise set VLLM_PORT, which vLLM reads as a setting of its own.
      enableServiceLinks: false
      containers:
        - name: server
          image: vllm/vllm-openai:v0.11.0
          command: [vllm, serve, Qwen/Qwen2.5-1.5B-Instruct, --port=8000, --max-model-len=8192]
          env:
            # Where GKE mounts the GPU's driver.
            - name: LD_LIBRARY_PATH
              value: /usr/local/nvidia/lib64:/usr/local/cuda/lib64
          ports:
            - name: http
              containerPort: 8000
          # The adapter leaves a pod alone until it is Ready, which here means that its model is loaded.
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 2
              memory: 10Gi
              ephemeral-storage: 10Gi
            limits:
              nvidia.com/gpu: 1
          volumeMounts:
            - name: shared-memory
              mountPath: /dev/shm
      volumes:
        - name: shared-memory
          emptyDir:
            medium: Memory
---
# For the model's clients. The adapter goes straight to each pod.
apiVersion: v1
kind: Service
metadata:
  name: vllm
  namespace: default
spec:
  selector:
    app: vllm
  ports:
    - port: 8000
      targetPort: http
---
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
  maxReplicas: 8
  metrics:
    - type: External
      external:
        metric:
          name: inference_requests
          # This tells its request from those of the namespace's other HPAs.
          selector:
            matchLabels:
              deployment: vllm
        target:
          type: AverageValue
          # docs/model-servers.md says how to find the figure for your own model and GPU.
          averageValue: 16
