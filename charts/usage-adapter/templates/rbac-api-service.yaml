{{- if and .Values.rbac.create (include "usage-adapter.registeredGroups" .) }}
{{- $name := include "usage-adapter.ownerRoleName" . -}}
# This role owns the APIServices and the Secret that the adapter makes. Deleting it deletes them,
# and in the same step takes away the right to register again.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "usage-adapter.labels" . | nindent 4 }}
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [{{ include "usage-adapter.registeredApiServices" . | replace " " ", " }}]
    # OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owner.
    verbs: [get, create, patch, delete]
  {{- $dropped := list }}
  {{- range $group := list "external" "custom" }}
  {{- range $apiService := include "usage-adapter.apiServicesOf" $group | splitList " " }}
  {{- $found := lookup "apiregistration.k8s.io/v1" "APIService" "" $apiService }}
  {{- if and (not (contains $group (include "usage-adapter.registeredGroups" $))) (include "usage-adapter.leadsHere" (list $ $found)) }}
  {{- $dropped = append $dropped $apiService }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- with $dropped }}
  # This role outlives a group that has been switched off, so the adapter deletes these itself.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [{{ join ", " . }}]
    verbs: [delete]
  {{- end }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $name }}]
    verbs: [get]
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
