{{/* On a node's own network, 10250 is the kubelet's and 8080 is often taken. */}}
{{- define "usage-adapter.httpsPort" -}}
{{ (.Values.containerPorts).https | default (empty .Values.hostNetwork | ternary 10250 10450) | int }}
{{- end }}

{{- define "usage-adapter.opsPort" -}}
{{ (.Values.containerPorts).ops | default (empty .Values.hostNetwork | ternary 8080 10451) | int }}
{{- end }}

{{/*
The user's annotations, with the ports that have their own mutual TLS kept from Istio's sidecar. The
API server is outside every mesh, so under strict mTLS the sidecar would turn it away.
*/}}
{{- define "usage-adapter.podAnnotations" -}}
{{- $key := "traffic.sidecar.istio.io/excludeInboundPorts" }}
{{- $annotations := .Values.podAnnotations | default dict | deepCopy }}
{{- $ports := get $annotations $key | nospace | splitList "," | compact }}
{{- if include "usage-adapter.servesApi" . }}{{ $ports = append $ports (include "usage-adapter.httpsPort" .) }}{{ end }}
{{- if .Values.keda.enabled }}{{ $ports = append $ports (int .Values.keda.port | toString) }}{{ end }}
{{- with $ports }}{{ $_ := set $annotations $key (uniq . | join ",") }}{{ end }}
{{- toYaml $annotations }}
{{- end }}
