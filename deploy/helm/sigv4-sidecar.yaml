# A service that calls Bedrock through a Stopscope in its own pod, which signs with the pod's AWS role.
# It listens on loopback, so no other pod can spend that role, and calls need no token.
# This expects the chart's release "stopscope" in the namespace "stopscope", with this namespace in its
# monitoring.sidecarNamespaces, and a copy here of its Secret stopscope-sender-token.
apiVersion: v1
kind: ConfigMap
metadata:
  name: checkout-stopscope
data:
  stopscope.yaml: |
    version: 1
    upstreams:
      bedrock:
        url: https://bedrock-runtime.eu-west-1.amazonaws.com
        sign: sigv4
        region: eu-west-1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout, stopscope-job: checkout}
    spec:
      serviceAccountName: checkout # with your AWS role
      enableServiceLinks: false
      terminationGracePeriodSeconds: 630 # for the service's own longest call, and the last export
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: stopscope
          configMap: {name: checkout-stopscope}
      # With this restartPolicy it starts before the service, and stops after it.
      initContainers:
        - name: stopscope
          restartPolicy: Always
          image: registry.example.com/stopscope:1
          args: [serve]
          env:
            - {name: STOPSCOPE_CONFIG, value: /etc/stopscope/stopscope.yaml}
            - {name: STOPSCOPE_PROXY_LISTEN_ADDRESS, value: "127.0.0.1:4380"}
            - {name: OTEL_SERVICE_NAME, value: checkout}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://stopscope.stopscope.svc:4381"}
            - {name: ACCESS_TOKEN, valueFrom: {secretKeyRef: {name: stopscope-sender-token, key: token}}}
            - {name: OTEL_EXPORTER_OTLP_HEADERS, value: "Authorization=Bearer%20$(ACCESS_TOKEN)"}
            - {name: OTEL_LOGS_EXPORTER, value: otlp}
          ports:
            - {name: stopscope, containerPort: 4381}
          startupProbe:
            httpGet: {path: /-/ready, port: 4381}
            periodSeconds: 1
            failureThreshold: 60
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: stopscope, mountPath: /etc/stopscope, readOnly: true}
      containers:
        - name: checkout
          image: registry.example.com/checkout:1
          env:
            - {name: AWS_ENDPOINT_URL_BEDROCK_RUNTIME, value: "http://127.0.0.1:4380/via/bedrock"}
            - {name: ANTHROPIC_BEDROCK_BASE_URL, value: "http://127.0.0.1:4380/via/bedrock"}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
# For the chart's ServiceMonitor.
apiVersion: v1
kind: Service
metadata:
  name: checkout-stopscope
  labels:
    app.kubernetes.io/name: stopscope
    app.kubernetes.io/instance: stopscope
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: checkout}
  ports:
    - {name: metrics, port: 4381}
