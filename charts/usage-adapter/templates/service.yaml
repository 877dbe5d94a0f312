apiVersion: v1
kind: Service
metadata:
  name: {{ include "usage-adapter.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "usage-adapter.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "usage-adapter.selectorLabels" . | nindent 4 }}
  ports:
    {{- if include "usage-adapter.servesApi" . }}
    - name: https
      port: {{ int .Values.service.port }}
      targetPort: https
    {{- end }}
    - name: ops
      port: {{ include "usage-adapter.opsPort" . }}
      targetPort: ops
    {{- if .Values.keda.enabled }}
    - name: keda
      port: {{ int .Values.keda.port }}
      targetPort: keda
    {{- end }}
