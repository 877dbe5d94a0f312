{{/* What the adapter's pod and the test pod share, so that the test sees what the adapter does. */}}

{{- define "usage-adapter.podSettings" -}}
serviceAccountName: {{ include "usage-adapter.serviceAccountName" . }}
automountServiceAccountToken: true
enableServiceLinks: false
{{- $optional := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" "hostNetwork" "dnsPolicy" }}
{{- if .Values.hostNetwork }}
{{- /* With the default policy, it could not resolve the names of Services. */}}
{{- $_ := set $optional "dnsPolicy" (.Values.dnsPolicy | default "ClusterFirstWithHostNet") }}
{{- end }}
{{- with .Values.image.architecture }}
{{- $_ := set $optional "nodeSelector" (merge (dict "kubernetes.io/arch" .) ($.Values.nodeSelector | default dict)) }}
{{- end }}
{{- range $key, $value := set $optional "securityContext" .Values.podSecurityContext }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "usage-adapter.containerSettings" -}}
image: {{ include "usage-adapter.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- range $key, $value := set (pick .Values "resources" "securityContext") "env" .Values.extraEnv }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "usage-adapter.volumeMounts" -}}
- name: config
  mountPath: /etc/usage-adapter
  readOnly: true
- name: tmp
  mountPath: /tmp
{{- range $index, $name := .Values.secrets }}
- name: secret-{{ $index }}
  mountPath: /etc/usage-adapter/secrets/{{ $name }}
  readOnly: true
{{- end }}
{{- if .Values.persistence.enabled }}
- name: history
  mountPath: /var/lib/usage-adapter
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* All but `history`, which differs between the two pods. */}}
{{- define "usage-adapter.volumes" -}}
- name: config
  configMap:
    name: {{ include "usage-adapter.fullname" . }}
- name: tmp
  emptyDir: {}
{{- range $index, $name := .Values.secrets }}
- name: secret-{{ $index }}
  secret:
    secretName: {{ $name | quote }}
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
