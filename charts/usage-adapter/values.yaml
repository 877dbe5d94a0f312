# README.md has a table of these. values.schema.json refuses any other key.

image:
  # A released chart names its own image. In a checkout it is required; scripts/deploy.sh sets it.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # Such as sha256:0123...; it wins over the tag.
  digest: ""
  # amd64 or arm64, for an image that has only one. The pods then keep to such nodes.
  architecture: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The adapter's config file, as a map or as one string (--set-file config=config.yaml). Unless it
# lists sources of its own, it gets these:
#
#   sources:
#     - name: gke
#       type: cloud-monitoring
#     - name: models
#       type: inference
#
# Sources of every type, metrics, passthrough and limits all go inside it.
config:

# Names of Secrets in the release's namespace. The config reaches a key as secrets/NAME/KEY.
secrets: []

# text or json
logFormat: text

# At most one runs with a yarn or kueue source, or with persistence.
replicaCount: 2

# The API groups that the adapter registers. A cluster has one server for each, and either group can
# be had without the other.
apiService:
  # external.metrics.k8s.io, for HPA metrics of type External.
  create: true
  # custom.metrics.k8s.io, for those of type Pods and Object.
  custom: false

# Serve KEDA as an external scaler (docs/keda.md). KEDA has the external group, so this usually goes
# with apiService.create=false.
keda:
  enabled: false
  # Of both the container and the Service. It always requires a client certificate.
  port: 9090
  # Where KEDA's operator runs. The network policy admits no other namespace to that port.
  namespace: keda

# With neither alternative, the adapter makes and renews its own certificate.
tls:
  # Of that certificate. At least 10s.
  lifetime: 365d
  # A Secret with tls.crt, tls.key and ca.crt, for the name SERVICE.NAMESPACE.svc.
  existingSecret: ""
  certManager:
    enabled: false
    # An issuer that fills in ca.crt. Left empty, the chart makes a CA of its own.
    issuerRef: {}

# A volume for the history, at /var/lib/usage-adapter. It outlives the release.
# With a history, a billed source such as Cloud Monitoring reads every metric at every poll.
persistence:
  enabled: false
  existingClaim: ""
  # Empty for the cluster's default, "-" for none.
  storageClass: ""
  accessModes: [ReadWriteOnce]
  size: 10Gi
  annotations: {}

serviceAccount:
  create: true
  name: ""
  # For a linked Google service account: {iam.gke.io/gcp-service-account: ADDRESS}
  annotations: {}

rbac:
  create: true
  # Let a namespace's editors and admins read its metrics.
  aggregateToEdit: true

service:
  port: 443
  annotations: {}

containerPorts:
  # The API: 10250, which a private GKE control plane can reach, or 10450 with hostNetwork.
  https:
  # Probes and /metrics: 8080, or 10451 with hostNetwork.
  ops:

# For a control plane that cannot reach pods' addresses. Each replica then needs a node of its own.
hostNetwork: false
# ClusterFirst, or ClusterFirstWithHostNet with hostNetwork.
dnsPolicy: ""

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    # Room for a reply of limits.replyBytes; see docs/performance.md.
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

livenessProbe:
  httpGet:
    path: /livez
    port: ops
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6

readinessProbe:
  httpGet:
    path: /readyz
    port: ops
  periodSeconds: 5
  timeoutSeconds: 5

# Longer than the config's limits.shutdownTimeout, which is 30s by default.
terminationGracePeriodSeconds: 35

# Made only for two replicas or more.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
  # If set, it is used in place of maxUnavailable.
  minAvailable:

# One with no labelSelector gets the adapter's.
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

networkPolicy:
  enabled: false
  # With keda.enabled, a rule for its port is added.
  ingress:
    # From anywhere, since the control plane's address differs from one cluster to the next.
    - ports:
        - port: https
    - ports:
        - port: ops
      from:
        - namespaceSelector: {}
  # Anywhere. A narrower list must allow DNS, the API server, every source and model servers' pods.
  egress:
    - {}

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# For Google's Managed Service for Prometheus.
podMonitoring:
  enabled: false
  interval: 30s
  labels: {}
  # The alerts of prometheusRule, as a Rules object.
  rules: false

nameOverride: ""
fullnameOverride: ""
commonLabels: {}
podLabels: {}
podAnnotations: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
