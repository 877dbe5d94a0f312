{{/* A Prometheus rule file. Both kinds of monitor name the job after the release. */}}
{{- define "usage-adapter.alerts" -}}
{{- $ours := printf "job=%q,namespace=%q" (include "usage-adapter.fullname" .) .Release.Namespace }}
{{- $source := "{{ $labels.source }}" -}}
groups:
  - name: usage-adapter
    interval: 1m
    rules:
      - alert: UsageAdapterDown
        expr: absent(up{ {{- $ours -}} } == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of usage-adapter is up.
          description: Its HPAs hold their size, and while its APIService is registered no namespace can be deleted.
      - alert: UsageAdapterSourceFailing
        expr: usage_adapter_source_up{ {{- $ours -}} } == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Polls of the source {{ $source }} fail.
          description: The pod's log gives the cause, and so does `usage-adapter check` in the pod.
      - alert: UsageAdapterSourceStale
        expr: usage_adapter_source_age_seconds{ {{- $ours -}} } > usage_adapter_source_max_age_seconds{ {{- $ours -}} }
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The newest sample of the source {{ $source }} is older than its maxAge.
          description: HPAs that read it get errors, and hold their size.
      - alert: UsageAdapterHpaInTrouble
        {{- /*
        The first term gives the labels. The second asks for ten minutes in which some HPA was always
        in trouble, and bridges a missed scrape. The third keeps it quiet if those were different
        HPAs, each briefly. A `for` would begin only after all that, and double the wait.
        */}}
        {{- $troubled := printf "usage_adapter_hpas{%s,state=~\"starved|at-max|blind|refused\"}" $ours }}
        expr: >-
          max by (job, namespace) ({{ $troubled }}) > 0
          and on () min_over_time((max(last_over_time({{ $troubled }}[5m])) or vector(0))[10m:30s]) > 0
          unless max by (job, namespace) (usage_adapter_hpa_longest_trouble_seconds{ {{- $ours -}} }) < 600
        labels:
          severity: warning
        annotations:
          summary: An HPA has been starved, at its maximum, blind or refused for ten minutes.
          description: >-
            Run `kubectl get hpa_status -A` to see which one and why.
            {{- if not (include "usage-adapter.registeredGroups" .) }}
            That needs the chart's apiService.custom=true. The HPA's Events and the pod's log also say.
            {{- end }}
      {{- if include "usage-adapter.servesApi" . }}
      - alert: UsageAdapterRequestsFailing
        {{- /* A 503 is how an HPA is told to hold, as in a rollout, so only a lasting majority counts. */}}
        expr: >-
          sum by (job, namespace) (rate(usage_adapter_requests_total{ {{- $ours }},code=~"5.."}[10m]))
          / sum by (job, namespace) (rate(usage_adapter_requests_total{ {{- $ours -}} }[10m])) > 0.5
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Most requests to usage-adapter fail.
          description: "`kubectl describe hpa` shows the adapter's message."
      {{- end }}
      {{- if include "usage-adapter.registeredGroups" . }}
      - alert: UsageAdapterNotRegistered
        expr: max by (job, namespace) (usage_adapter_api_service_registered{ {{- $ours -}} }) == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: An APIService that usage-adapter should have does not lead to it.
          description: Another adapter has it, or registering fails. The pod's log says which.
      - alert: UsageAdapterCertificateExpiring
        expr: usage_adapter_certificate_expiry_timestamp_seconds{ {{- $ours -}} } - time() < 7 * 86400
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The serving certificate of usage-adapter expires within a week.
          description: Whatever renews it has not. Once it expires, every request fails.
      {{- end }}
      {{- if .Values.persistence.enabled }}
      - alert: UsageAdapterHistoryWritesFailing
        expr: increase(usage_adapter_history_write_errors_total{ {{- $ours -}} }[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: usage-adapter cannot write its history.
          description: Reports will have a gap. The volume may be full; the pod's log says.
      {{- end }}
{{- end }}
