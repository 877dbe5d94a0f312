{{- define "usage-adapter.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Of both the Service and the Deployment: `usage-adapter check` finds one from the other. */}}
{{- define "usage-adapter.fullname" -}}
{{- $name := include "usage-adapter.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The test pod's name label. It differs, so that the Service does not select that pod. */}}
{{- define "usage-adapter.testName" -}}
{{ include "usage-adapter.name" . | trunc 58 | trimSuffix "-" }}-test
{{- end }}

{{- define "usage-adapter.serviceAccountName" -}}
{{- $fallback := .Values.serviceAccount.create | ternary (include "usage-adapter.fullname" .) "default" }}
{{- .Values.serviceAccount.name | default $fallback }}
{{- end }}

{{/* The names of a group's APIServices, with spaces between. It takes "external" or "custom". */}}
{{- define "usage-adapter.apiServicesOf" -}}
v1beta1.{{ . }}.metrics.k8s.io{{ if eq . "custom" }} v1beta2.custom.metrics.k8s.io{{ end }}
{{- end }}

{{/* The groups that the adapter registers, with commas between. It is empty if there are none. */}}
{{- define "usage-adapter.registeredGroups" -}}
{{- $groups := list }}
{{- if .Values.apiService.create }}{{ $groups = append $groups "external" }}{{ end }}
{{- if .Values.apiService.custom }}{{ $groups = append $groups "custom" }}{{ end }}
{{- join "," $groups }}
{{- end }}

{{/* The names of those groups' APIServices, with spaces between. */}}
{{- define "usage-adapter.registeredApiServices" -}}
{{- $names := list }}
{{- range include "usage-adapter.registeredGroups" . | splitList "," | compact }}
{{- $names = append $names (include "usage-adapter.apiServicesOf" .) }}
{{- end }}
{{- join " " $names }}
{{- end }}

{{- define "usage-adapter.ownerRoleName" -}}
{{ include "usage-adapter.fullname" . }}-api-service
{{- end }}

{{- define "usage-adapter.claimName" -}}
{{ .Values.persistence.existingClaim | default (include "usage-adapter.fullname" .) }}
{{- end }}

{{- define "usage-adapter.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}
{{- /* Helm reads a tag of digits as a number, which it would print as 2.0270102e+07. */}}
{{- else if has (kindOf .tag) (list "int64" "float64") }}{{ .repository }}:{{ int64 .tag }}
{{- else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end }}
{{- end }}
{{- end }}

{{- define "usage-adapter.selectorLabels" -}}
app.kubernetes.io/name: {{ include "usage-adapter.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ EXTRA), a map of further labels. The chart's own win, since selectors use them. */}}
{{- define "usage-adapter.labelsWith" -}}
{{- $ := first . }}
{{- $own := include "usage-adapter.selectorLabels" $ | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" $.Chart.AppVersion }}
{{- $_ := set $own "app.kubernetes.io/managed-by" $.Release.Service }}
{{- $_ := set $own "helm.sh/chart" (printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | trunc 63) }}
{{- merge $own (last . | default dict) ($.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "usage-adapter.labels" -}}
{{ include "usage-adapter.labelsWith" (list . dict) }}
{{- end }}

{{/* An entry of a role binding's subjects. */}}
{{- define "usage-adapter.subject" -}}
- kind: ServiceAccount
  name: {{ include "usage-adapter.serviceAccountName" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
