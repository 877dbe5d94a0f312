{{- $labels := include "usage-adapter.labelsWith" (list . .Values.podLabels) | fromYaml -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "usage-adapter.fullname" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- set $labels "app.kubernetes.io/name" (include "usage-adapter.testName" .) | toYaml | nindent 4 }}
  annotations:
    helm.sh/hook: test
    {{- /* It stays after a run, or `helm test --logs` would have nothing to read. */}}
    helm.sh/hook-delete-policy: before-hook-creation
    {{- with .Values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  restartPolicy: Never
  {{- include "usage-adapter.podSettings" . | nindent 2 }}
  containers:
    - name: test
      {{- include "usage-adapter.containerSettings" . | nindent 6 }}
      {{- if include "usage-adapter.registeredGroups" . }}
      args: [check, --only=install]
      {{- else }}
      args: {{ include "usage-adapter.sampleGet" . | splitList " " | toJson }}
      {{- end }}
      volumeMounts:
        {{- include "usage-adapter.volumeMounts" . | nindent 8 }}
  volumes:
    {{- include "usage-adapter.volumes" . | nindent 4 }}
    {{- if .Values.persistence.enabled }}
    # The claim may be attached to another node.
    - name: history
      emptyDir: {}
    {{- end }}
