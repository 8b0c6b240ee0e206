# The fields of the Prometheus operator's two kinds that the chart uses, named as in its version 0.93.
# A strict apply refuses any other.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [selector, endpoints]
              properties:
                namespaceSelector: {type: object, properties: {matchNames: &list {type: array, items: &text {type: string}}}}
                selector: {type: object, properties: {matchLabels: {type: object, additionalProperties: *text}}}
                endpoints:
                  type: array
                  items:
                    type: object
                    properties:
                      port: *text
                      interval: *text
                      path: *text
                      authorization: {type: object, properties: {credentials: {type: object, properties: {name: *text, key: *text}}}}
                      honorLabels: {type: boolean}
                      relabelings: &relabelings
                        type: array
                        items:
                          type: object
                          properties: {action: *text, sourceLabels: *list, regex: *text, targetLabel: *text}
                      metricRelabelings: *relabelings
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: prometheusrules.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: PrometheusRule, plural: prometheusrules}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                groups:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: &text {type: string}
                      interval: *text
                      query_offset: *text
                      rules:
                        type: array
                        items:
                          type: object
                          required: [expr]
                          properties:
                            record: *text
                            alert: *text
                            expr: {x-kubernetes-int-or-string: true}
                            for: *text
                            keep_firing_for: *text
                            labels: &map {type: object, additionalProperties: *text}
                            annotations: *map
