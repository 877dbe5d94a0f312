{{- $secrets := list (include "usage-adapter.selfMadeSecret" .) (include "usage-adapter.kedaSecret" .) }}
{{- range $name := .Values.rbac.create | ternary (compact $secrets) list }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "usage-adapter.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}]
    {{- if eq $name (include "usage-adapter.selfMadeSecret" $) }}
    # OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owner.
    verbs: [get, create, patch, delete]
    {{- else }}
    verbs: [get, create, patch]
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "usage-adapter.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  {{- include "usage-adapter.subject" $ | nindent 2 }}
{{- end }}
