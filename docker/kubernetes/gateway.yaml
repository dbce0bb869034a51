apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: plainview-gateway
          # Each replica keeps its own audit chain, on a volume that outlives it.
          args: [--policy, /etc/plainview/policy.toml, --state-dir, "/state/$(POD)"]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: PLAINVIEW_CA_CERT, value: /etc/plainview-ca/tls.crt}
            - {name: PLAINVIEW_CA_KEY, value: /etc/plainview-ca/tls.key}
            - {name: STORE_PASSWORD, valueFrom: {secretKeyRef: {name: gateway, key: store-password}}}
            - {name: PLAINVIEW_STORE, value: "redis://:$(STORE_PASSWORD)@store:6379"}
            - {name: PLAINVIEW_SECRET, valueFrom: {secretKeyRef: {name: gateway, key: secret}}}
            - {name: PLAINVIEW_ADMIN_TOKEN, valueFrom: {secretKeyRef: {name: gateway, key: admin-token}}}
          ports:
            - {name: proxy, containerPort: 8080}
            - {name: admin, containerPort: 8081}
            - {name: status, containerPort: 8082}
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
            - {name: policy, mountPath: /etc/plainview, readOnly: true}
            - {name: ca, mountPath: /etc/plainview-ca, readOnly: true}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: audit}}
        - {name: tmp, emptyDir: {}}
        - {name: policy, configMap: {name: policy}}
        - {name: ca, secret: {secretName: gateway-ca, defaultMode: 0440}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: audit}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports:
    - {name: proxy, port: 8080}
    - {name: admin, port: 8081}
    - {name: status, port: 8082}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: gateway}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
