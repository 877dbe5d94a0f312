apiVersion: v2
name: usage-adapter
description: Serves GPU, Kueue, YARN and Grid Engine usage to HorizontalPodAutoscalers, in whole percentages.
type: application
version: 0.1.0
appVersion: "0.1.0"
# The -0 admits GKE's versions, such as v1.34.3-gke.100.
kubeVersion: ">=1.23.0-0"
keywords: [autoscaling, external-metrics, gke, gpu, kueue, yarn, gridengine]
