# An agent in a Kubernetes Job that reports to a central collector. Its image needs Node, the agent and the bundle:
#   ADD agent-state-metrics-bundle.tar.gz /opt/agent-state-metrics/
# The Secret "agent" holds report-token (with only the scope "report") and anthropic-api-key.
apiVersion: batch/v1
kind: Job
metadata:
  name: agent
spec:
  activeDeadlineSeconds: 1800
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      # Time for the agent to stop, and then for run to wait up to 30 seconds for the collector.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: registry.example.com/your-agent:1
          # No shell comes first, so the kubelet's SIGTERM reaches run.
          command: [node, /opt/agent-state-metrics/dist/cli/main.js, run]
          args:
            - --user=ci
            - --project=shop
            - --job=$(NAMESPACE)/nightly
            - --link=https://console.example.com/namespaces/$(NAMESPACE)/pods/$(POD)
            - --
            - claude
            - --print
            - --output-format=stream-json
            - --verbose
            - Fix the build
          env:
            - name: AGENT_STATE_METRICS_URL
              value: http://agent-state-metrics.monitoring:9464
            - name: AGENT_STATE_METRICS_TOKEN_FILE
              value: /var/run/agent/report-token
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: { name: agent, key: anthropic-api-key }
            - name: NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: token
              mountPath: /var/run/agent
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: agent
            defaultMode: 288 # 0440
            items:
              - { key: report-token, path: report-token }
