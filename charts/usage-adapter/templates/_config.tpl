{{/* The default is here and not in values.yaml, because Helm would merge it into the user's. */}}
{{- define "usage-adapter.defaultSources" -}}
sources:
  - name: gke
    type: cloud-monitoring
  - name: models
    type: inference
{{ end }}

{{/* The text of the config file. A string that lists sources, or does not parse, stays as it is. */}}
{{- define "usage-adapter.config" -}}
{{- $text := .Values.config | default "" }}
{{- if not (kindIs "string" $text) }}{{ $text = print (toYaml $text) "\n" }}{{ end }}
{{- $given := fromYaml $text }}
{{- if or $given.Error (not (kindIs "invalid" $given.sources)) }}
{{- $text }}
{{- else }}
{{- include "usage-adapter.defaultSources" . }}
{{- with omit $given "sources" }}
{{- toYaml . }}
{{ else }}
{{- if .Values.persistence.enabled }}history: {}
{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The config's sources, as a JSON array. It is for the adapter to refuse malformed ones. */}}
{{- define "usage-adapter.sources" -}}
{{- $listed := (include "usage-adapter.config" . | fromYaml).sources }}
{{- $sources := list }}
{{- range kindIs "slice" $listed | ternary $listed list }}
{{- if kindIs "map" . }}{{ $sources = append $sources . }}{{ end }}
{{- end }}
{{- toJson $sources }}
{{- end }}

{{/* As a JSON array, the namespaces of the Services whose exporters dcgm sources scrape. */}}
{{- define "usage-adapter.exporterNamespaces" -}}
{{- $namespaces := list }}
{{- range include "usage-adapter.sources" . | fromJsonArray }}
{{- if and (eq (toString .type) "dcgm") .service }}
{{- if not (regexMatch "^[a-z0-9][-a-z0-9]*/[^/]+$" (toString .service)) }}
{{- fail (printf "config's source %v has the service %v. Write it as NAMESPACE/NAME" .name .service) }}
{{- end }}
{{- $namespaces = append $namespaces (splitList "/" .service | first) }}
{{- end }}
{{- end }}
{{- $namespaces | uniq | toJson }}
{{- end }}

{{/* Not empty if a source reads the cluster's own Kueue. */}}
{{- define "usage-adapter.watchesKueue" -}}
{{- range include "usage-adapter.sources" . | fromJsonArray }}
{{- if and (eq (toString .type) "kueue") (not .replay) }}true{{ end }}
{{- end }}
{{- end }}

{{/* Why no more than one replica may run, or nothing. */}}
{{- define "usage-adapter.whyOneReplica" -}}
{{- $why := "" }}
{{- range include "usage-adapter.sources" . | fromJsonArray }}
{{- if eq (toString .type) "yarn" }}{{ $why = "YARN's preemption totals belong to one process" }}{{ end }}
{{- end }}
{{- if include "usage-adapter.watchesKueue" . }}{{ $why = "Kueue's preemption totals belong to one process" }}{{ end }}
{{- if .Values.persistence.enabled }}{{ $why = "the history has one writer" }}{{ end }}
{{- $why }}
{{- end }}

{{- define "usage-adapter.replicas" -}}
{{- if include "usage-adapter.whyOneReplica" . }}{{ min 1 .Values.replicaCount }}
{{- else }}{{ int .Values.replicaCount }}
{{- end }}
{{- end }}

{{/* Not empty if a source takes its Google credentials from the metadata server. */}}
{{- define "usage-adapter.usesWorkloadIdentity" -}}
{{- range include "usage-adapter.sources" . | fromJsonArray }}
{{- $auth := kindIs "map" .auth | ternary .auth dict }}
{{- $other := or .replay .plaintext $auth.credentialsFile $auth.bearerTokenFile }}
{{- if and (or (eq (toString .type) "cloud-monitoring") $auth.google) (not $other) }}true{{ end }}
{{- end }}
{{- end }}

{{/* Not empty if a source finds model servers among the cluster's pods. */}}
{{- define "usage-adapter.scrapesModelServers" -}}
{{- range include "usage-adapter.sources" . | fromJsonArray }}
{{- if and (eq (toString .type) "inference") (not .urls) }}true{{ end }}
{{- end }}
{{- end }}

{{/*
As JSON, a metric to try and its source's name. It is a built-in one, which every namespace can read,
unless no source has any; then it is the first of the config's own. Model servers' pods have no
figures until an HPA names them, so where there is nothing else it is hpa_status.
*/}}
{{- define "usage-adapter.sampleRequest" -}}
{{- $requests := list }}
{{- range include "usage-adapter.sources" . | fromJsonArray }}
{{- if has .type (list "yarn" "gridengine") }}
{{- $requests = append $requests (dict "metric" "queue_usage" "source" .name) }}
{{- else if eq (toString .type) "kueue" }}
{{- /* A percentage has no value until there is quota. */}}
{{- $requests = append $requests (dict "metric" "queue_pending_workloads" "source" .name) }}
{{- else if eq (toString .type) "inference" }}
{{- /* Every kind of server publishes this one. */}}
{{- if .urls }}{{ $requests = append $requests (dict "metric" "inference_requests_waiting" "source" .name) }}{{ end }}
{{- else if not (and (eq (toString .type) "prometheus") (eq (toString .dcgm) "false")) }}
{{- $requests = append $requests (dict "metric" "node_gpu_duty_cycle" "source" .name) }}
{{- end }}
{{- end }}
{{- $own := (include "usage-adapter.config" . | fromYaml).metrics }}
{{- range kindIs "slice" $own | ternary $own list }}
{{- if kindIs "map" . }}{{ $requests = append $requests (dict "metric" .name "source" .source) }}{{ end }}
{{- end }}
{{- if include "usage-adapter.scrapesModelServers" . }}{{ $requests = append $requests (dict "metric" "hpa_status") }}{{ end }}
{{- first $requests | default (dict "metric" "node_gpu_duty_cycle") | toJson }}
{{- end }}

{{/* The adapter's arguments for that request. */}}
{{- define "usage-adapter.sampleGet" -}}
{{- $request := include "usage-adapter.sampleRequest" . | fromJson -}}
get {{ $request.metric }}{{ with $request.source }} --selector=source={{ . }}{{ end }}
{{- if eq $request.metric "hpa_status" }} --all-namespaces{{ end }}
{{- end }}
