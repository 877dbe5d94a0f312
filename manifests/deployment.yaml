# Generated from charts/usage-adapter by scripts/render-manifests.sh.
---
apiVersion: v1
kind: Service
metadata:
  name: usage-adapter
  namespace: "usage-adapter"
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: "usage-adapter"
    app.kubernetes.io/instance: "usage-adapter"
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: ops
      port: 8080
      targetPort: ops
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: usage-adapter
  namespace: "usage-adapter"
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: "usage-adapter"
      app.kubernetes.io/instance: "usage-adapter"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: usage-adapter
        app.kubernetes.io/name: usage-adapter
        app.kubernetes.io/version: 0.1.0
      annotations:
        traffic.sidecar.istio.io/excludeInboundPorts: "10250"
    spec:
      serviceAccountName: usage-adapter
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: usage-adapter
              app.kubernetes.io/name: usage-adapter
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      containers:
        - name: usage-adapter
          image: "registry.invalid/usage-adapter:0.1.0"
          imagePullPolicy: IfNotPresent
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          args:
            - serve
            - --config=/etc/usage-adapter/config.yaml
            - --secure-port=10250
            - --ops-port=8080
            - --log-format=text
            - --register=usage-adapter/usage-adapter:443
            - --tls-secret=usage-adapter-tls
            - --tls-lifetime=365d
            - --owner-role=usage-adapter-api-service
          ports:
            - name: https
              containerPort: 10250
            - name: ops
              containerPort: 8080
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /livez
              port: ops
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: ops
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - name: config
              mountPath: /etc/usage-adapter
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: config
          configMap:
            name: usage-adapter
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: usage-adapter
  namespace: "usage-adapter"
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "usage-adapter"
      app.kubernetes.io/instance: "usage-adapter"
