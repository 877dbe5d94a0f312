{{- if .Values.rbac.create }}
{{- $name := include "usage-adapter.fullname" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "usage-adapter.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  # HPA targets of any other kind.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # The front proxy's CA, names and headers. The usual way is a binding in kube-system, which
  # Autopilot guards.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [list, watch]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # An HPA that gets into trouble is given a Warning.
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
  # The triggers behind the HPAs that KEDA makes.
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list, watch]
  {{- if include "usage-adapter.watchesKueue" . }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, workloads]
    verbs: [list, watch]
  {{- end }}
  # The rest are for `usage-adapter check` and `explain` in the pod.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      {{- range $group := list "external" "custom" }}
      {{- include "usage-adapter.apiServicesOf" $group | splitList " " | toYaml | nindent 6 }}
      {{- end }}
    verbs: [get]
  - apiGroups: [external.metrics.k8s.io]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [custom.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [keda.sh]
    resources: [scaledjobs]
    verbs: [list]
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
  {{- include "usage-adapter.subject" . | nindent 2 }}
{{- end }}
