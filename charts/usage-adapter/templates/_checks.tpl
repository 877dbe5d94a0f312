{{/* The mistakes in values that values.schema.json cannot explain. */}}
{{- define "usage-adapter.checkValues" -}}
{{- if not .Values.image.repository }}
{{- fail "image.repository is required. From a checkout, `scripts/deploy.sh REGISTRY/usage-adapter` builds an image, pushes it and installs the chart. If you have pushed one, add --set image.repository=REGISTRY/usage-adapter" }}
{{- else if regexMatch "[:@][^/]*$" .Values.image.repository }}
{{- fail "image.repository ends in a tag or digest. Move that to image.tag or image.digest" }}
{{- end }}
{{- $selected := get (.Values.nodeSelector | default dict) "kubernetes.io/arch" }}
{{- if and $selected .Values.image.architecture (ne $selected .Values.image.architecture) }}
{{- fail (printf "nodeSelector asks for %s nodes, on which an image for %s cannot run. Change it, or image.architecture" $selected .Values.image.architecture) }}
{{- end }}
{{- if and .Values.hostNetwork (include "usage-adapter.servesApi" .) (eq (include "usage-adapter.httpsPort" .) "10250") }}
{{- fail "With hostNetwork, port 10250 is the kubelet's. Add --set containerPorts.https=10450, or another port that is free on the nodes" }}
{{- end }}

{{- if and .Values.tls.existingSecret .Values.tls.certManager.enabled }}
{{- fail "tls.existingSecret and tls.certManager.enabled are alternatives. Set only one" }}
{{- end }}
{{- $seconds := 0.0 }}
{{- range regexFindAll "[0-9]+[a-z]" .Values.tls.lifetime -1 }}
{{- $unit := get (dict "s" 1 "m" 60 "h" 3600 "d" 86400 "w" 604800) (trunc -1 .) }}
{{- $seconds = regexFind "[0-9]+" . | mulf $unit | addf $seconds }}
{{- end }}
{{- if or (lt $seconds 10.0) (gt $seconds (mulf 36500 86400)) }}
{{- fail "tls.lifetime must be from 10s to 36500d, or the adapter would not start" }}
{{- end }}
{{- if .Values.keda.enabled }}
{{- $taken := list (include "usage-adapter.opsPort" . | int) }}
{{- if include "usage-adapter.servesApi" . }}
{{- $taken = concat $taken (list (include "usage-adapter.httpsPort" . | int) (int .Values.service.port)) }}
{{- end }}
{{- if has (int .Values.keda.port) $taken }}
{{- fail "keda.port must differ from containerPorts and service.port" }}
{{- end }}
{{- end }}
{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) }}
{{- fail "prometheusRule.enabled needs serviceMonitor.enabled=true, whose series the alerts read" }}
{{- end }}
{{- if and .Values.podMonitoring.rules (not .Values.podMonitoring.enabled) }}
{{- fail "podMonitoring.rules needs podMonitoring.enabled=true, whose series the alerts read" }}
{{- end }}

{{- $config := include "usage-adapter.config" . | fromYaml }}
{{- with $config.Error }}
{{- fail (printf "config is not a YAML mapping. To pass a file, use --set-file config=FILE. The parser said: %s" .) }}
{{- end }}
{{- $hasHistory := kindIs "map" $config.history }}
{{- if and (hasKey $config "history") (not .Values.persistence.enabled) }}
{{- fail "config has a history, which needs a volume. Add --set persistence.enabled=true" }}
{{- else if and .Values.persistence.enabled (not $hasHistory) }}
{{- fail "persistence.enabled is set, but nothing would use the volume. Add `history: {}` to config" }}
{{- else if and $hasHistory $config.history.path }}
{{- if not (toString $config.history.path | clean | hasPrefix "/var/lib/usage-adapter/") }}
{{- fail "config's history.path is not on the volume. Leave it out, or put it under /var/lib/usage-adapter/" }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Stops if another server has any version of a group that the adapter is to register. With no cluster,
as in `helm template`, lookup finds nothing; the adapter makes the same check itself.
*/}}
{{- define "usage-adapter.checkApiGroups" -}}
{{- $message := "" }}
{{- range $group := include "usage-adapter.registeredGroups" . | splitList "," | compact }}
{{- $names := include "usage-adapter.apiServicesOf" $group }}
{{- $taken := "" }}
{{- range splitList " " $names }}
{{- with lookup "apiregistration.k8s.io/v1" "APIService" "" . }}
{{- if not (include "usage-adapter.leadsHere" (list $ .)) }}
{{- $taken = print $taken (include "usage-adapter.describeTaken" .) }}
{{- end }}
{{- end }}
{{- end }}
{{- if $taken }}
{{- $choices := include (printf "usage-adapter.%sChoices" $group) (dict "name" $names "release" $.Release) }}
{{- $message = print $message "\n" $taken $choices }}
{{- end }}
{{- end }}
{{- with $message }}{{ fail . }}{{ end }}
{{- end }}

{{/* Takes (list $ APISERVICE), and is not empty if that points at this release's Service. */}}
{{- define "usage-adapter.leadsHere" -}}
{{- $ := first . }}
{{- $service := dig "spec" "service" dict (last .) | default dict }}
{{- if and (eq (get $service "namespace") $.Release.Namespace) (eq (get $service "name") (include "usage-adapter.fullname" $)) }}true{{ end }}
{{- end }}

{{/* Takes another server's APIService, and says whose it is. */}}
{{- define "usage-adapter.describeTaken" }}
The APIService {{ .metadata.name }} is taken by {{ with .spec.service }}Service {{ .namespace }}/{{ .name }}{{ else }}the API server itself{{ end }}.
{{- range dig "status" "conditions" list . }}
{{- if and (eq .type "Available") (ne .status "True") }}
It is not Available ({{ .reason }}), so it looks like a leftover. If that adapter is gone for
good, run `kubectl delete apiservice {{ $.metadata.name }}` and repeat your helm command.
{{- end }}
{{- end }}
{{- end }}

{{- define "usage-adapter.customChoices" }}
HPAs send every Pods and Object metric to one version of this group, so two adapters cannot share
it. Nothing was changed. There are two choices.

1. Leave it there, and add --set apiService.custom=false. An HPA can then read from usage-adapter
   only with an External metric, or through KEDA.

2. Hand it over, as "Taking over the custom group" in docs/migrating.md shows. That first tests
   each HPA, since one will stop scaling on a metric that usage-adapter does not serve.
{{ end }}

{{- define "usage-adapter.externalChoices" }}
A cluster has only one, so nothing was changed. There are two choices.

1. Leave it there, and add --set apiService.create=false. HPAs can still read Pods and Object
   metrics from the adapter if you add --set apiService.custom=true. If the owner is KEDA, add
   --set keda.enabled=true, and ScaledObjects can read any metric (docs/keda.md).

2. Hand it over. If the owner is Google's adapter, follow docs/migrating.md, which keeps its
   HPAs working. In short, list the HPAs that use external metrics:

    kubectl get hpa --all-namespaces -o 'custom-columns=NAMESPACE:.metadata.namespace,HPA:.metadata.name,METRICS:.spec.metrics[*].external.metric.name' | grep -v '<none>$'

   Allow their Cloud Monitoring metrics in the config's passthrough.prefixes. An HPA will stop
   scaling on a metric that usage-adapter does not serve.

   Then save and delete that one APIService, and repeat your helm command:

    (set -o noclobber; kubectl get apiservice {{ .name }} -o yaml > previous-apiservice.yaml) &&
      kubectl delete apiservice {{ .name }}

   To hand it back:

    helm uninstall {{ .release.Name }} --namespace {{ .release.Namespace }}
    kubectl delete apiservice {{ .name }} --ignore-not-found
    kubectl create -f previous-apiservice.yaml
{{ end }}
