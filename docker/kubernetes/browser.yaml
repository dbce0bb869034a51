# One task's browser. Add your agent as a second container; it attaches to http://127.0.0.1:9222.
apiVersion: apps/v1
kind: Deployment
metadata: {name: browser}
spec:
  selector:
    matchLabels: {app: browser}
  template:
    metadata:
      labels: {app: browser}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: Localhost, localhostProfile: plainview/chromium-seccomp.json}
      containers:
        - name: browser
          image: plainview-browser
          # By address, since the pod may not use DNS: a name carries data out.
          args:
            - --gateway=http://$(GATEWAY_SERVICE_HOST):8080
            - --gateway-ca=http://$(GATEWAY_SERVICE_HOST):8082/ca.pem
          envFrom:
            - secretRef: {name: task}
          readinessProbe:
            exec:
              command: [python, -c, "import socket; socket.create_connection(('127.0.0.1', 9222))"]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
