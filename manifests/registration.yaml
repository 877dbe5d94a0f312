# Generated from charts/usage-adapter by scripts/render-manifests.sh.
---
# This role owns the APIServices and the Secret that the adapter makes. Deleting it deletes them,
# and in the same step takes away the right to register again.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usage-adapter-api-service
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.external.metrics.k8s.io]
    # OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owner.
    verbs: [get, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [usage-adapter-api-service]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: usage-adapter-api-service
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: usage-adapter-api-service
subjects:
  - kind: ServiceAccount
    name: usage-adapter
    namespace: "usage-adapter"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: usage-adapter-tls
  namespace: "usage-adapter"
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usage-adapter-tls]
    # OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owner.
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: usage-adapter-tls
  namespace: "usage-adapter"
  labels:
    app.kubernetes.io/instance: usage-adapter
    app.kubernetes.io/name: usage-adapter
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: usage-adapter-tls
subjects:
  - kind: ServiceAccount
    name: usage-adapter
    namespace: "usage-adapter"
