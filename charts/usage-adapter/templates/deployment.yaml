{{- $fullname := include "usage-adapter.fullname" . }}
{{- $givenSecret := include "usage-adapter.givenSecret" . }}
{{- $servesApi := include "usage-adapter.servesApi" . }}
{{- $groups := include "usage-adapter.registeredGroups" . }}
{{- $tls := "/var/run/usage-adapter/tls" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $fullname }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "usage-adapter.labels" . | nindent 4 }}
spec:
  replicas: {{ include "usage-adapter.replicas" . }}
  strategy:
    {{- if .Values.persistence.enabled }}
    type: Recreate
    {{- else if .Values.hostNetwork }}
    {{- /* A new pod may have no node until an old one gives up its ports. */}}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- end }}
  selector:
    matchLabels:
      {{- include "usage-adapter.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "usage-adapter.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- /* The adapter reads its config once, so a change has to replace the pods. */}}
        checksum/config: {{ include "usage-adapter.config" . | sha256sum | quote }}
        {{- with include "usage-adapter.podAnnotations" . | fromYaml }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "usage-adapter.podSettings" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $pods := dict "matchLabels" (include "usage-adapter.selectorLabels" $ | fromYaml) }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ set (deepCopy .) "labelSelector" (.labelSelector | default $pods) | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - name: usage-adapter
          {{- include "usage-adapter.containerSettings" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/usage-adapter/config.yaml
            - --secure-port={{ if $servesApi }}{{ include "usage-adapter.httpsPort" . }}{{ else }}off{{ end }}
            - --ops-port={{ include "usage-adapter.opsPort" . }}
            - --log-format={{ .Values.logFormat }}
            {{- if $givenSecret }}
            - --tls-cert-file={{ $tls }}/tls.crt
            - --tls-private-key-file={{ $tls }}/tls.key
            {{- end }}
            {{- if $groups }}
            - --register={{ .Release.Namespace }}/{{ $fullname }}:{{ int .Values.service.port }}
            {{- if .Values.apiService.custom }}
            - --register-groups={{ $groups }}
            {{- end }}
            {{- if $givenSecret }}
            - --tls-ca-file={{ $tls }}/ca.crt
            {{- else }}
            - --tls-secret={{ include "usage-adapter.selfMadeSecret" . }}
            - --tls-lifetime={{ .Values.tls.lifetime }}
            {{- end }}
            {{- if .Values.rbac.create }}
            - --owner-role={{ include "usage-adapter.ownerRoleName" . }}
            {{- end }}
            {{- end }}
            {{- if .Values.keda.enabled }}
            - --keda-port={{ int .Values.keda.port }}
            - --keda-tls-secret={{ .Release.Namespace }}/{{ include "usage-adapter.kedaSecret" . }}
            - --keda-service={{ $fullname }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- if $servesApi }}
            - name: https
              containerPort: {{ include "usage-adapter.httpsPort" . }}
            {{- end }}
            - name: ops
              containerPort: {{ include "usage-adapter.opsPort" . }}
            {{- if .Values.keda.enabled }}
            - name: keda
              containerPort: {{ int .Values.keda.port }}
            {{- end }}
          {{- with pick .Values "livenessProbe" "readinessProbe" }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
          volumeMounts:
            {{- include "usage-adapter.volumeMounts" . | nindent 12 }}
            {{- if $givenSecret }}
            - name: tls
              mountPath: {{ $tls }}
              readOnly: true
            {{- end }}
      volumes:
        {{- include "usage-adapter.volumes" . | nindent 8 }}
        {{- if $givenSecret }}
        - name: tls
          secret:
            secretName: {{ $givenSecret | quote }}
        {{- end }}
        {{- if .Values.persistence.enabled }}
        - name: history
          persistentVolumeClaim:
            claimName: {{ include "usage-adapter.claimName" . | quote }}
        {{- end }}
