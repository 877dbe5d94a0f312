{{- include "usage-adapter.checkValues" . }}
{{- include "usage-adapter.checkApiGroups" . }}
