{{- if and .Values.rbac.create (include "usage-adapter.servesApi" .) }}
{{- $name := printf "%s-metrics-reader" (include "usage-adapter.fullname" .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "usage-adapter.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToEdit }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  {{- /*
  A right in a group that another adapter serves would open that adapter's metrics. With no group
  to register, the external one is taken to be registered by hand.
  */}}
  {{- range include "usage-adapter.registeredGroups" . | default "external" | splitList "," }}
  - apiGroups: [{{ . }}.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "usage-adapter.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: horizontal-pod-autoscaler
    namespace: kube-system
  # GKE's HPA controller has also called under this name.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:vpa-recommender
{{- end }}
