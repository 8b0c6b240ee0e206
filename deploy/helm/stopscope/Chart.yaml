apiVersion: v2
name: stopscope
description: Metrics, a call log and alerts for the Claude API, from a proxy that services call it through.
version: 0.2.0
# The image has no shell, so a stopping proxy waits by the kubelet's own sleep action.
kubeVersion: ">=1.30.0-0"
