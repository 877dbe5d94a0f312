{{/* The Secret to mount, if something other than the adapter makes the certificate. */}}
{{- define "usage-adapter.givenSecret" -}}
{{- if .Values.tls.certManager.enabled }}{{ include "usage-adapter.fullname" . }}-serving-cert
{{- else }}{{ .Values.tls.existingSecret }}
{{- end }}
{{- end }}

{{/* The Secret that the adapter fills, if it makes the certificate. */}}
{{- define "usage-adapter.selfMadeSecret" -}}
{{- if and (include "usage-adapter.registeredGroups" .) (not (include "usage-adapter.givenSecret" .)) }}
{{- include "usage-adapter.fullname" . }}-tls
{{- end }}
{{- end }}

{{/* The Secret that the adapter fills with the scaler's CA and both sides' certificates. */}}
{{- define "usage-adapter.kedaSecret" -}}
{{- if .Values.keda.enabled }}{{ include "usage-adapter.fullname" . }}-keda{{ end }}
{{- end }}

{{/* Not empty if the API port is open. With no certificate that anyone trusts, it is not. */}}
{{- define "usage-adapter.servesApi" -}}
{{- if or (include "usage-adapter.registeredGroups" .) (include "usage-adapter.givenSecret" .) }}true{{ end }}
{{- end }}
