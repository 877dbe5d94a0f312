# Generated from charts/usage-adapter by scripts/render-manifests.sh.
apiVersion: v1
kind: Namespace
metadata:
  name: usage-adapter
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: usage-adapter
  namespace: "usage-adapter"
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usage-adapter
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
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
  # The rest are for `usage-adapter check` and `explain` in the pod.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1beta1.external.metrics.k8s.io
      - v1beta1.custom.metrics.k8s.io
      - v1beta2.custom.metrics.k8s.io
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
  name: usage-adapter
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: usage-adapter
subjects:
  - kind: ServiceAccount
    name: usage-adapter
    namespace: "usage-adapter"
